#include "lib/text/apis.h"
#include "tests/unit/unit.h"

TEST(apis_are_named_in_order_and_unknown_bits_are_left_out)
{
	assert_string_equal(apis_format(0).text, "");
	assert_string_equal(apis_format(1U << API_VULKAN | 1U << 31).text, "Vulkan");
	assert_string_equal(apis_format(UINT32_MAX).text, "OpenCL, Vulkan, CUDA, HIP");
}

TEST(apis_survive_json)
{
	AUTO_PUT_JSON json_object *odd = json_tokener_parse("[null, \"Metal\", 3, \"HIP\"]");

	for (uint32_t apis = 0; apis < 1U << API_COUNT; apis++) {
		AUTO_PUT_JSON json_object *names = apis_to_json(apis);

		assert_int_equal(apis_from_json(names), apis);
	}
	assert_int_equal(apis_from_json(odd), 1U << API_HIP);
	assert_int_equal(apis_from_json(NULL), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(apis_are_named_in_order_and_unknown_bits_are_left_out),
		cmocka_unit_test(apis_survive_json),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
