"""What each bit pattern of the narrow floating-point types stands for."""

import numpy as np

WORDS = np.arange(1 << 16, dtype=np.uint16)
BYTES = np.arange(256, dtype=np.uint8)


def e4m3():
    exponent, fraction = (BYTES >> 3 & 15).astype(int), (BYTES & 7) / 8
    size = np.where(exponent > 0, (1 + fraction) * 2.0 ** (exponent - 7), fraction * 2.0**-6)
    return np.where(BYTES & 127 == 127, np.nan, np.where(BYTES > 127, -size, size))


PATTERNS = {
    "half": (WORDS, WORDS.view(np.float16)),
    "bfloat16": (WORDS, (WORDS.astype(np.uint32) << 16).view(np.float32)),
    "e4m3": (BYTES, e4m3()),
    "e5m2": (BYTES, (BYTES.astype(np.uint16) << 8).view(np.float16)),
}


def assert_every_pattern_is_kept(kerntap):
    for label, (bits, numbers) in PATTERNS.items():
        np.testing.assert_array_equal(kerntap.array(label, "--hex").ravel(), bits)
        np.testing.assert_array_equal(kerntap.array(label).ravel(), numbers)
        shown = np.array(
            [float(x) for row in kerntap.dumps("--label", label) for x in row["values"]]
        )
        np.testing.assert_array_equal(shown, numbers)
        known = ~np.isnan(numbers)
        np.testing.assert_array_equal(np.signbit(shown[known]), np.signbit(numbers[known]))
