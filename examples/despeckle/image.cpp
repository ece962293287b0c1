#include "image.hpp"

#include <algorithm>
#include <fstream>
#include <iostream>
#include <stdexcept>

void Image::copy_to(float *intensities, long pitch) const
{
    for (long y = 0; y < height; y++)
        std::transform(pixels.data() + y * width, pixels.data() + (y + 1) * width, intensities + y * pitch,
                       [](std::uint8_t grey) { return grey + 1.0f; });
}

void Image::copy_from(const float *intensities, long pitch)
{
    for (long y = 0; y < height; y++)
        std::transform(intensities + y * pitch, intensities + y * pitch + width, pixels.data() + y * width,
                       [](float intensity) { return std::clamp(int(intensity - 0.5f), 0, 255); });
}

Image read_image(const std::string &path)
{
    std::ifstream file(path, std::ios::binary);
    std::string magic;
    int width = 0, height = 0, white = 0;
    if (!(file >> magic >> width >> height >> white) || magic != "P5" || std::min(width, height) < 1 || white != 255)
        throw std::runtime_error(path + " is not an 8-bit binary PGM file without comments");
    Image image{width, height, std::vector<std::uint8_t>(long(width) * height)};
    if (!file.ignore().read(reinterpret_cast<char *>(image.pixels.data()), image.pixels.size()))
        throw std::runtime_error(path + " is cut short");
    return image;
}

void write_image(const std::string &path, const Image &image)
{
    std::ofstream file(path, std::ios::binary);
    file << "P5 " << image.width << ' ' << image.height << " 255\n";
    if (!file.write(reinterpret_cast<const char *>(image.pixels.data()), image.pixels.size()).flush())
        throw std::runtime_error("cannot write " + path);
}

int filter_files(int argc, char **argv, const std::function<void(Image &, long steps)> &filter)
{
    if (argc != 4) {
        std::cerr << "usage: despeckle IN.pgm OUT.pgm STEPS\n";
        return 2;
    }
    try {
        Image image = read_image(argv[1]);
        filter(image, std::stol(argv[3]));
        write_image(argv[2], image);
        return 0;
    } catch (const std::exception &error) {
        std::cerr << "despeckle: " << error.what() << '\n';
        return 1;
    }
}
