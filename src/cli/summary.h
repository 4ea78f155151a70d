// What `weft inspect` finds. The members are the keys of its JSON.
#pragma once

#include <map>

#include "cli/runner.h"

namespace weft::cli {

struct PortSummary {
  std::string name;
  std::string type;
  Dims shape;
  float scale = 0;
  int32_t zero_point = 0;
};

struct SignatureSummary {
  std::string key;  // Empty for a main subgraph that has none.
  std::vector<PortSummary> inputs;
  std::vector<PortSummary> outputs;
};

struct Summary {
  std::string model;
  int64_t file_bytes = 0;
  std::vector<SignatureSummary> signatures;
  int64_t state_tensors = 0;  // Of fused layers.
  int64_t state_bytes = 0;
  int64_t variables = 0;  // That the model declares.
  std::map<std::string, int64_t> operators;
  int64_t parameters = 0;
  int64_t parameter_bytes = 0;
  std::vector<std::string> missing_operators;

  // The rest takes more than the file.
  std::vector<std::string> layers;
  std::vector<std::string> loops;
  int64_t model_bytes = 0;
  int64_t interpreter_bytes = 0;
  int64_t arena_bytes = 0;
  std::string error;  // Why weft cannot run the model. Empty if it can.
};

// What the file says, whether or not weft can run it.
Summary SummarizeFile(const std::string& path, const weft_options& options);

}  // namespace weft::cli
