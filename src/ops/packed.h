#pragma once

#include <functional>
#include <optional>

#include "ops/weights.h"

namespace weft {

// Weights in the form that a kernel wants. Constant ones are packed once. Others are packed by the
// same function on each run, into the front of the step's scratch.
template <typename T>
class Packed {
 public:
  // Calls pack(WeightSource, Store&), which reads the inputs from `first` up to `last`.
  Packed(Prepare& node, int first, int last,
         std::function<T(const WeightSource&, kernels::Store&)> pack)
      : first_(first), last_(last), pack_(std::move(pack)) {
    if (node.PackInputs(first, last)) constant_ = pack_(WeightSource(node), node.model.store);
  }

  // Takes what it needs from `scratch`. While that only measures, so does the result.
  const T& Get(const Step& step, Carver& scratch, std::optional<T>& live) const {
    if (constant_) return *constant_;
    ExpectDeclaredShapes(step, first_, last_);
    kernels::ScratchStore store(scratch);
    return live.emplace(pack_(WeightSource(step), store));
  }

 private:
  int first_;
  int last_;
  std::function<T(const WeightSource&, kernels::Store&)> pack_;
  std::optional<T> constant_;
};

}  // namespace weft
