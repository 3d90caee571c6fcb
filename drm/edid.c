#include "drm/edid.h"

#include "base/base.h"

#define BLOCK_SIZE 128
#define CHECKSUM_AT (BLOCK_SIZE - 1)
#define BASE_TIMINGS_AT 54
#define TIMING_SIZE 18
#define CTA_EXTENSION 0x02
#define CTA_VIDEO_BLOCK 2
#define DISPLAYID_EXTENSION 0x70
#define DISPLAYID_1_TIMINGS 0x03
#define DISPLAYID_2_TIMINGS 0x22
#define DISPLAYID_TIMING_SIZE 20
#define FASTEST_PLAUSIBLE_HZ 1000

static unsigned rate_of(uint64_t pixel_clock_hz, uint64_t pixels)
{
	const uint64_t hz = pixels ? (pixel_clock_hz + pixels / 2) / pixels : 0;

	return hz <= FASTEST_PLAUSIBLE_HZ ? hz : 0;
}

static uint64_t word_at(const uint8_t *bytes)
{
	return bytes[0] | bytes[1] << 8;
}

/* A descriptor that holds something else, such as the name, has a clock of 0. */
static unsigned read_detailed_timings(const uint8_t *block, size_t at)
{
	unsigned hz = 0;

	for (; at + TIMING_SIZE <= CHECKSUM_AT; at += TIMING_SIZE) {
		const uint8_t *timing = block + at;
		const uint64_t width = timing[2] + timing[3] + ((timing[4] >> 4) + (timing[4] & 15)) * 256;
		const uint64_t height = timing[5] + timing[6] + ((timing[7] >> 4) + (timing[7] & 15)) * 256;

		hz = MAX(hz, rate_of(word_at(timing) * 10000, width * height));
	}
	return hz;
}

/* A television names its modes by number. One that is fast at all is so at 720, 1080 or 2160 lines. */
static unsigned rate_of_video_code(uint8_t code)
{
	/* The top bit marks a native mode among the first 64. */
	if (code > 128 && code <= 192)
		code -= 128;
	if (code == 47 || code == 63 || code == 118)
		return 120;
	if (code == 41 || code == 64 || code == 117)
		return 100;
	return code == 4 || code == 16 || code == 97 ? 60 : 0;
}

static unsigned read_cta(const uint8_t *block)
{
	const size_t timings_at = MIN(block[2], CHECKSUM_AT);
	unsigned hz = timings_at >= 4 ? read_detailed_timings(block, timings_at) : 0;

	for (size_t at = 4, end; at < timings_at; at = end) {
		end = at + 1 + (block[at] & 31);
		for (size_t i = at + 1; block[at] >> 5 == CTA_VIDEO_BLOCK && i < MIN(end, timings_at); i++)
			hz = MAX(hz, rate_of_video_code(block[i]));
	}
	return hz;
}

/* Modes above 655 MHz, such as 2160 lines at 144 Hz, fit only here. Each number is stored less one. */
static unsigned read_displayid(const uint8_t *block)
{
	const size_t size = MIN(5 + block[2], CHECKSUM_AT);
	unsigned hz = 0;

	for (size_t at = 5, end; at + 3 <= size; at = end) {
		const uint64_t unit_hz = block[at] == DISPLAYID_1_TIMINGS ? 10000 : 1000;

		end = at + 3 + block[at + 2];
		if (block[at] != DISPLAYID_1_TIMINGS && block[at] != DISPLAYID_2_TIMINGS)
			continue;
		for (size_t i = at + 3; i + DISPLAYID_TIMING_SIZE <= MIN(end, size);
		     i += DISPLAYID_TIMING_SIZE) {
			const uint8_t *timing = block + i;
			const uint64_t width = word_at(timing + 4) + word_at(timing + 6) + 2;
			const uint64_t height = word_at(timing + 12) + word_at(timing + 14) + 2;

			hz = MAX(hz, rate_of((word_at(timing) + (timing[2] << 16) + 1) * unit_hz,
					     width * height));
		}
	}
	return hz;
}

unsigned edid_highest_hz(const uint8_t *edid, size_t size)
{
	unsigned hz = size >= BLOCK_SIZE ? read_detailed_timings(edid, BASE_TIMINGS_AT) : 0;

	for (size_t at = BLOCK_SIZE; at + BLOCK_SIZE <= size; at += BLOCK_SIZE)
		if (edid[at] == CTA_EXTENSION)
			hz = MAX(hz, read_cta(edid + at));
		else if (edid[at] == DISPLAYID_EXTENSION)
			hz = MAX(hz, read_displayid(edid + at));
	return hz;
}
