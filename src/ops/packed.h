#pragma once

#include <functional>
#include <numeric>
#include <optional>

#include "ops/weights.h"

namespace weft {

// Weights in the form that a kernel wants. Constant ones are packed once. Others are packed by the
// same function on each run, into the front of the step's scratch.
template <typename T>
class Packed {
 public:
  using Packer = std::function<T(const WeightSource&, kernels::Store&)>;

  // `pack` reads these inputs, or those from `first` up to `last`.
  Packed(Prepare& node, std::vector<int> inputs, Packer pack)
      : inputs_(std::move(inputs)), pack_(std::move(pack)) {
    if (node.PackInputs(inputs_)) constant_ = pack_(WeightSource(node), node.model.store);
  }
  Packed(Prepare& node, int first, int last, Packer pack)
      : Packed(node, Range(first, last), std::move(pack)) {}

  bool is_constant() const { return constant_.has_value(); }

  // Takes what it needs from `scratch`. While that only measures, so does the result.
  const T& Get(const Step& step, Carver& scratch, std::optional<T>& live) const {
    if (constant_) return *constant_;
    ExpectDeclaredShapes(step, inputs_);
    kernels::ScratchStore store(scratch);
    return live.emplace(pack_(WeightSource(step), store));
  }

  // The same, for an operator with one set of weights. Reshape gives no block, and so measures.
  class InUse {
   public:
    InUse(const Packed& packed, const Step& step, std::byte* block)
        : scratch(block), weights_(packed.Get(step, scratch, live_)) {}

    const T& operator*() const { return weights_; }
    const T* operator->() const { return &weights_; }

    mutable Carver scratch;  // What the weights have left of the block.

   private:
    std::optional<T> live_;
    const T& weights_;
  };

 private:
  static std::vector<int> Range(int first, int last) {
    std::vector<int> indices(last - first);
    std::iota(indices.begin(), indices.end(), first);
    return indices;
  }

  std::vector<int> inputs_;
  Packer pack_;
  std::optional<T> constant_;
};

}  // namespace weft
