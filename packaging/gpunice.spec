# The libraries are private, and one has the soname of NVIDIA's driver.
%global __provides_exclude_from ^%{_libdir}/%{name}/.*$
%global __requires_exclude ^libgpunice.*$
%global paths PREFIX=%{_prefix} LIBDIR=%{_libdir} PAM_PROFILE_DIRECTORY=

Name:           gpunice
Version:        0.2
Release:        1%{?dist}
Summary:        Priorities, limits, a queue and a watchdog for GPU jobs

License:        MIT
# "make rpm" makes this archive.
Source:         %{name}-%{version}.tar.gz

BuildRequires:  gcc
BuildRequires:  glslang
BuildRequires:  make
BuildRequires:  opencl-headers
BuildRequires:  pkgconfig(OpenCL)
BuildRequires:  pkgconfig(inih)
BuildRequires:  pkgconfig(json-c)
BuildRequires:  pkgconfig(libdrm)
BuildRequires:  pkgconfig(libsystemd)
BuildRequires:  pkgconfig(ncursesw)
BuildRequires:  pkgconfig(sqlite3)
BuildRequires:  pkgconfig(wayland-client)
BuildRequires:  pkgconfig(wayland-protocols)
BuildRequires:  pkgconfig(xcb-randr)
BuildRequires:  pkgconfig(xcb-res)
BuildRequires:  pkgconfig(xcb-sync)
BuildRequires:  python3
BuildRequires:  scdoc
BuildRequires:  spirv-headers-devel
BuildRequires:  systemd-rpm-macros
BuildRequires:  vulkan-headers
Requires:       dbus-common
Requires:       opencl-filesystem
Recommends:     polkit

%description
gpunice cuts the long kernels of unmodified OpenCL and Vulkan programs into
slices of a few milliseconds, so that the desktop stays smooth, and caps their
share of GPU time and memory. CUDA and HIP programs get those caps too.

Its systemd service applies such limits from rules, keeps the compositor
first, runs a queue of jobs, and recovers from GPU hangs.

%prep
%autosetup

%build
%set_build_flags
%make_build %{paths}

%install
%make_install %{paths}
# Only ELF files that are executable are stripped and searched for dependencies.
chmod 755 %{buildroot}%{_libdir}/%{name}/*.so

%check
# "make test" installs packages and boots a guest.
tools/check-libraries.sh build/libgpunice*.so
GPUNICE_DEFAULTS=conf/defaults.conf build/gpunice check-config conf/gpunice.conf

%post
%systemd_post gpunice.service

%preun
%systemd_preun gpunice.service

%postun
%systemd_postun_with_restart gpunice.service

%files
%license LICENSE
%doc %{_docdir}/%{name}/
%dir %{_sysconfdir}/%{name}
%dir %{_sysconfdir}/%{name}/conf.d
%config(noreplace) %{_sysconfdir}/%{name}/gpunice.conf
%config(noreplace) %{_sysconfdir}/profile.d/gpunice.sh
%dir %{_sysconfdir}/OpenCL/layers
%config(noreplace) %{_sysconfdir}/OpenCL/layers/gpunice.lay
%{_bindir}/gpunice
%{_libdir}/%{name}/
%{_unitdir}/gpunice.service
%{_unitdir}/gpunice.slice
%{_unitdir}/boinc-client.service.d/
%{_userunitdir}/gpunice-agent.service
%{_userunitdir}/graphical-session.target.wants/
%{_environmentdir}/60-gpunice.conf
%{_journalcatalogdir}/gpunice.catalog
%{_prefix}/lib/systemd/logind.conf.d/
%{_datadir}/bash-completion/
%{_datadir}/zsh/
%{_datadir}/dbus-1/system.d/org.gpunice.Manager1.conf
%{_datadir}/polkit-1/
%{_datadir}/vulkan/
%{_mandir}/man1/gpunice.1*
%{_mandir}/man5/gpunice.conf.5*
%{_mandir}/man8/gpuniced.8*

%changelog
* Thu Dec 31 2026 The gpunice developers <developers@gpunice.example> - 0.2-1
- First RPM package
