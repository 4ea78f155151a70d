// write_mutants MODELS OUT FIRST_SEED COUNT: writes mutants of the models below MODELS into OUT.
#include <cstdio>
#include <fstream>

#include "support/mutate.h"

int main(int argc, char** argv) {
  using namespace weft::testing;
  if (argc != 5) return std::fputs("usage: write_mutants MODELS OUT FIRST_SEED COUNT\n", stderr), 2;
  const auto models = FindModels(argv[1]);
  const auto first = std::stoul(argv[3]);
  for (auto seed = first; seed < first + std::stoul(argv[4]); ++seed) {
    const Bytes file = Mutate(ReadBytes(models[seed % models.size()]), seed);
    std::ofstream(std::filesystem::path(argv[2]) / (std::to_string(seed) + ".tflite"),
                  std::ios::binary)
        .write(reinterpret_cast<const char*>(file.data()), std::ssize(file));
  }
}
