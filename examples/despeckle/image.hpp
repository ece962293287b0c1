// What both versions of the filter share: grey images as binary PGM files, and the command line.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

// The noise's deviation over its mean, the rate at which that is taken to fall, and the time step.
constexpr float speckle = 0.25f, decay = 0.08f, dt = 0.5f;

struct Image {
    long width = 0, height = 0;
    std::vector<std::uint8_t> pixels;

    // Intensities are the grey levels plus 1, since the filter divides by them. Rows are `pitch` floats apart.
    void copy_to(float *intensities, long pitch) const;
    void copy_from(const float *intensities, long pitch);
};

// These throw if a file cannot be read or written.
Image read_image(const std::string &path);
void write_image(const std::string &path, const Image &image);

// Takes the arguments IN.pgm OUT.pgm STEPS, and returns the exit status.
int filter_files(int argc, char **argv, const std::function<void(Image &, long steps)> &filter);
