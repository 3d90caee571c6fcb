#!/usr/bin/env python3
"""Usage: generate.py VK_XML. Prints the C that copies commands into a log and replays them; see commands.h."""

import sys
from dataclasses import dataclass
from xml.etree import ElementTree

# Commands that commands.c looks at, in note_NAME().
NOTED = """BindPipeline BindDescriptorSets PushConstants PushDescriptorSet
    Dispatch DispatchBase DispatchIndirect""".split()
# Commands whose time goes by their size.
TRANSFERS = """CopyBuffer CopyImage CopyBufferToImage CopyImageToBuffer BlitImage ClearColorImage
    CopyBuffer2 CopyImage2 CopyBufferToImage2 CopyImageToBuffer2 BlitImage2 UpdateBuffer FillBuffer""".split()
OTHERS = """PipelineBarrier SetEvent ResetEvent WaitEvents PipelineBarrier2 SetEvent2 ResetEvent2 WaitEvents2
    ResetQueryPool WriteTimestamp WriteTimestamp2 CopyQueryPoolResults""".split()
# Structures that other files copy.
ROOTS = "VkSubmitInfo VkSubmitInfo2 VkComputePipelineCreateInfo".split()
# What a pNext chain may hold: structures that are copied, and those that a copy does without.
CHAINED = """VkTimelineSemaphoreSubmitInfo VkPipelineShaderStageRequiredSubgroupSizeCreateInfo
    VkPipelineRobustnessCreateInfoEXT""".split()
LEFT_OUT = "VkPipelineCreationFeedbackCreateInfo VkShaderModuleCreateInfo VkDebugUtilsObjectNameInfoEXT".split()
# The pointers of a descriptor write that its type does not use may be anything.
DESCRIPTOR_FORMS = {"pImageInfo": "IMAGE", "pBufferInfo": "BUFFER", "pTexelBufferView": "VIEW"}


@dataclass
class Field:
    """A structure's member or a command's parameter."""

    name: str
    type: str
    declaration: str
    length: str | None


def read_fields(parent: ElementTree.Element, tag: str) -> list[Field]:
    fields = []
    for element in parent.findall(tag):
        if element.get("api") == "vulkansc":
            continue
        for comment in element.findall("comment"):
            element.remove(comment)
        declaration = " ".join("".join(element.itertext()).split())
        fields.append(Field(element.findtext("name", ""), element.findtext("type", ""), declaration, element.get("len")))
    return fields


class Generator:
    def __init__(self, registry: ElementTree.Element) -> None:
        self.structures = {t.get("name", ""): t for t in registry.iterfind("types/type[@category='struct']")}
        self.commands = {c.findtext("proto/name", ""): c for c in registry.iterfind("commands/command")}
        self.deepened: set[str] = set()

    def structure(self, name: str) -> ElementTree.Element:
        return self.structures[self.structures[name].get("alias", name)]

    def structure_type(self, name: str) -> str:
        return self.structure(name).findall("member")[0].get("values", "")

    def deepen_field(self, field: Field) -> str:
        """Statements that make `it->field` a copy of what it points to."""
        member = f"it->{field.name}"
        if field.name == "pNext":
            return f"{member} = (void *)copy_chain(arena, {member});"
        if field.length == "null-terminated":
            return f"{member} = arena_copy(arena, {member}, strlen({member}) + 1);"
        if field.type == "VkDeviceSize" and field.name in ("size", "dataSize"):
            return f"arena->extent += MIN({member}, LARGEST_EXTENT);"
        if field.type == "VkExtent3D":
            return f"arena->extent += (uint64_t){member}.width * {member}.height * {member}.depth;"
        if field.type in self.structures:
            self.print_deepener(field.type)
        if "*" not in field.declaration:
            is_structure = field.type in self.structures and "[" not in field.declaration
            return f"deepen_{field.type}(arena, &{member});" if is_structure else ""

        count = f"it->{field.length}" if field.length else "1"
        if field.name in DESCRIPTOR_FORMS:
            count = f"(descriptor_form(it->descriptorType) == FORM_{DESCRIPTOR_FORMS[field.name]} ? {count} : 0)"
        size = "1" if field.type == "void" else f"sizeof({field.type})"
        code = f"{member} = arena_copy(arena, {member}, {count} * {size});"
        if field.type in self.structures:
            code += f"\n\tfor (size_t i = 0; {member} && i < {count}; i++)"
            code += f"\n\t\tdeepen_{field.type}(arena, ({field.type} *){member} + i);"
        return code

    def deepen_fields(self, fields: list[Field]) -> str:
        return "".join(f"\t{code}\n" for code in map(self.deepen_field, fields) if code)

    def print_deepener(self, name: str) -> None:
        if name in self.deepened:
            return
        self.deepened.add(name)
        body = self.deepen_fields(read_fields(self.structure(name), "member"))
        print(f"static inline void deepen_{name}(struct arena *arena, {name} *it)")
        print(f"{{\n\t(void)arena, (void)it;\n{body}}}\n")

    def print_copier(self, name: str, storage: str) -> None:
        self.print_deepener(name)
        print(f"""{storage}{name} *copy_{name}(struct arena *arena, const {name} *original)
{{
	{name} *it = arena_copy(arena, original, sizeof(*original));

	if (it)
		deepen_{name}(arena, it);
	return it;
}}
""")

    def print_chain_copier(self) -> None:
        for name in CHAINED:
            self.print_copier(name, "static ")
        print("static const void *copy_chain(struct arena *arena, const void *chain)\n{")
        print("\tfor (const VkBaseInStructure *link = chain; link; link = link->pNext)\n\t\tswitch (link->sType) {")
        for name in CHAINED:
            print(f"\t\tcase {self.structure_type(name)}:\n\t\t\treturn copy_{name}(arena, (const void *)link);")
        for name in LEFT_OUT:
            print(f"\t\tcase {self.structure_type(name)}:\n\t\t\tbreak;")
        print("\t\tdefault:\n\t\t\tarena->is_incomplete = true;\n\t\t}\n\treturn NULL;\n}\n")

    def print_command(self, index: int, name: str) -> None:
        full_name = f"vkCmd{name}" if f"vkCmd{name}" in self.commands else f"vkCmd{name}KHR"
        fields = read_fields(self.commands[full_name], "param")[1:]
        copies = self.deepen_fields(fields)
        parameters = ", ".join(field.declaration for field in fields)
        arguments = ", ".join(field.name for field in fields)
        driver = f"((PFN_{full_name})device->logged_commands[{index}])"
        note = f"note_{name}(log, &it->command, {arguments});" if name in NOTED else ""
        if name in TRANSFERS:
            note = f'note_transfer(log, &it->command, "vkCmd{name}");'
        print(f"""struct {name} {{
	struct command command;
	{" ".join(field.declaration + ";" for field in fields)}
}};

static void replay_{name}(const struct command *command, const struct device *device, VkCommandBuffer target)
{{
	const struct {name} *it = (const void *)command;

	{driver}(target, {", ".join("it->" + field.name for field in fields)});
}}

{"" if name == "PushDescriptorSet" else "static "}void log_{name}(struct log *log, {parameters})
{{
	struct arena *arena = &log->arena;
	struct {name} *it = arena_copy(arena, &(struct {name}){{ {{ .replay = replay_{name} }}, {arguments} }}, sizeof(*it));

	if (!it)
		return;
	arena->extent = 0;
{copies}	log_append(log, &it->command);
	{note}
}}

static void hook_{name}(VkCommandBuffer target, {parameters})
{{
	struct log *log = log_of(target);
	const struct device *device = log->device;

	{driver}(target, {arguments});
	log_{name}(log, {arguments});
}}
""")

    def print_all(self) -> None:
        names = NOTED + TRANSFERS + OTHERS
        print('/* Made by generate.py. */\n#include "kernels/vulkan/commands.h"\n')
        print("static const void *copy_chain(struct arena *arena, const void *chain);\n")
        self.print_chain_copier()
        for name in ROOTS:
            self.print_copier(name, "")
        for index, name in enumerate(names):
            self.print_command(index, name)
        print(f'_Static_assert({len(names)} <= LOGGED_COMMANDS_MAX, "a device has room for them");\n')
        print("const struct hook logged_hooks[] = {")
        for name in names:
            print(f'\t{{ "vkCmd{name}", (PFN_vkVoidFunction)hook_{name} }},')
        print("\t{ 0 },\n};")


Generator(ElementTree.parse(sys.argv[1]).getroot()).print_all()
