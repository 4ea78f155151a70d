// What weft.h does not tell of a loaded model. Only `inspect` and `bench` ask.
#pragma once

#include "cli/runner.h"

namespace weft::cli {

int64_t ModelBytes(const Runner& runner);
int64_t InterpreterBytes(const Runner& runner);

// Such as "bidirectional GRU, 128 units, from 2 WHILE loops".
std::vector<std::string> DescribeLayers(const Runner& runner);
// Why each loop that did not become a layer did not.
std::vector<std::string> DescribeLoops(const Runner& runner);

struct OperatorTime {
  std::string name;
  int nodes = 0;
  double seconds = 0;  // Per run, without the subgraphs that it calls.
};

void StartProfile(Runner& runner);
// The slowest first.
std::vector<OperatorTime> ReadProfile(const Runner& runner, int64_t runs);

// One subgraph's plan.
struct Arena {
  struct Block {
    std::string name;
    std::string contents;  // A tensor's type and shape. Empty for an operator's scratch.
    int64_t offset;
    int64_t bytes;
    int first;  // The steps that it is in use at.
    int last;
  };

  int subgraph = 0;
  int64_t bytes = 0;
  std::vector<std::string> steps;  // The operators at which a block's life starts or ends.
  std::vector<Block> blocks;
};

// Those that hold anything.
std::vector<Arena> ListArenas(const Runner& runner);

}  // namespace weft::cli
