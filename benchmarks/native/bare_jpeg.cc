// Decodes whole JPEGs from memory with nothing but libjpeg-turbo, on every core, once for each line
// of stdin, and prints how many. See plain_io.py.
#include <atomic>
#include <cstdio>
#include <fstream>
#include <iostream>
#include <iterator>
#include <thread>
#include <vector>

#include "rowtree/base/cpu.h"

// After <cstdio>, which it needs.
#include <jpeglib.h>

namespace {

using Bytes = std::vector<unsigned char>;

void DecodeSome(const std::vector<Bytes>& files, std::atomic<size_t>* next) {
  jpeg_error_mgr errors{};
  jpeg_decompress_struct info{};
  info.err = jpeg_std_error(&errors);
  jpeg_create_decompress(&info);
  Bytes pixels;
  std::vector<JSAMPROW> rows;
  for (size_t i = (*next)++; i < files.size(); i = (*next)++) {
    jpeg_mem_src(&info, files[i].data(), files[i].size());
    jpeg_read_header(&info, TRUE);
    jpeg_start_decompress(&info);
    const size_t stride = size_t{info.output_width} * info.output_components;
    pixels.resize(std::max(pixels.size(), stride * info.output_height));
    rows.resize(info.output_height);
    for (size_t y = 0; y < rows.size(); ++y) rows[y] = &pixels[y * stride];
    for (size_t y = 0; y < rows.size();) y += jpeg_read_scanlines(&info, &rows[y], rows.size() - y);
    jpeg_finish_decompress(&info);
  }
  jpeg_destroy_decompress(&info);
}

}  // namespace

int main(int argc, char** argv) {
  std::vector<Bytes> files;
  for (int i = 1; i < argc; ++i) {
    std::ifstream file(argv[i], std::ios::binary);
    files.emplace_back(std::istreambuf_iterator<char>(file), std::istreambuf_iterator<char>());
  }
  for (std::string line; std::getline(std::cin, line);) {
    std::atomic<size_t> next = 0;
    std::vector<std::jthread> threads(rowtree::UsableCpus());
    for (std::jthread& thread : threads) thread = std::jthread([&] { DecodeSome(files, &next); });
    threads.clear();
    std::cout << files.size() << "\n" << std::flush;
  }
}
