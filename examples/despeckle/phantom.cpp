// Makes a test image like an ultrasound scan: bright and dark discs under multiplicative speckle.
#include "image.hpp"

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <random>

static float tissue(long x, long y)
{
    constexpr long spacing = 80;
    const long dx = x % spacing - spacing / 2, dy = y % spacing - spacing / 2, column = x / spacing, row = y / spacing;
    const long radius = 8 + 8 * ((column + 2 * row) % 4);
    return dx * dx + dy * dy > radius * radius ? 90 : (column + row) % 2 ? 180 : 35;
}

int main(int argc, char **argv)
{
    const long width = argc == 4 ? std::atol(argv[1]) : 0, height = argc == 4 ? std::atol(argv[2]) : 0;
    if (width < 1 || height < 1) {
        std::cerr << "usage: phantom WIDTH HEIGHT OUT.pgm\n";
        return 2;
    }
    Image image{width, height, std::vector<std::uint8_t>(width * height)};
    std::minstd_rand random;
    std::normal_distribution<float> grain(1, speckle);
    for (long y = 0; y < height; y++)
        for (long x = 0; x < width; x++)
            image.pixels[y * width + x] = std::uint8_t(std::clamp(tissue(x, y) * grain(random), 0.0f, 255.0f));
    write_image(argv[3], image);
}
