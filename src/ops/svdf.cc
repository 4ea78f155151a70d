// SVDF: a dense layer whose recent results are remembered, and filtered over time.
#include <numeric>

#include "kernels/convert.h"
#include "kernels/dense.h"
#include "kernels/elementwise.h"
#include "ops/packed.h"
#include "ops/table.h"

namespace weft::ops {
namespace {

class Svdf final : public Op {
 public:
  explicit Svdf(Prepare& node)
      : options_(Check(node)),
        filters_(node.input(2).shape[0]),
        memory_(node.input(2).shape[1]),
        weights_(node, kFeatureWeights, kState, Pack) {}

  void Reshape(Step& step) const override {
    const Shape& in = step.input(0).shape;
    const int64_t batch = in.rank() > 0 ? in[0] : 1;
    step.ExpectShape(0, "input", {batch, step.input(kFeatureWeights).tensor->shape[1]});
    step.SizeState(kState, "state", batch, filters_ * memory_);
    step.SetOutputShape({batch, filters_ / options_.rank});
    const Packed<Weights>::InUse weights(weights_, step, nullptr);
    weights.scratch.Take<float>(batch * filters_);
    weights.scratch.Take<float>(filters_ * memory_);
    step.scratch.bytes =
        weights.scratch.size() + weights->features.ScratchBytes(batch, step.session.threads);
  }

  void Run(Step& step) const override {
    const Packed<Weights>::InUse weights(weights_, step, step.scratch.data);
    const int64_t batch = step.input(0).shape[0];
    auto* features = weights.scratch.Take<float>(batch * filters_);
    auto* history = weights.scratch.Take<float>(filters_ * memory_);
    weights->features.Run(step.input(0).as<float>(), batch, features, weights.scratch.rest(),
                          step.session.threads);

    const Value& state = step.input(kState);
    const Encoding encoding = state.tensor->encoding();
    const int64_t size = state.element_size();
    const int64_t span = options_.rank * memory_;
    step.session.state_changed = true;
    float* out = step.output().as<float>();
    for (int64_t row = 0; row < batch; ++row) {
      // Each filter forgets its oldest value, and gains the new one.
      std::byte* remembered = state.data + row * filters_ * memory_ * size;
      std::copy(remembered + size, remembered + filters_ * memory_ * size, remembered);
      for (int64_t filter = 1; filter <= filters_; ++filter) {
        kernels::Convert(features++, {}, remembered + (filter * memory_ - 1) * size, encoding, 1);
      }
      kernels::Convert(remembered, encoding, history, {}, filters_ * memory_);
      for (int64_t unit = 0; unit < filters_ / options_.rank; ++unit) {
        *out++ = std::transform_reduce(history + unit * span, history + (unit + 1) * span,
                                       weights->time + unit * span, weights->bias[unit]);
      }
    }
    kernels::Activate(ToActivation(options_.fused_activation_function), step.output().as<float>(),
                      step.output().count);
  }

 private:
  enum Slot : uint8_t { kFeatureWeights = 1, kTimeWeights, kBias, kState };

  struct Weights {
    kernels::Dense features;
    const float* time;
    const float* bias;
  };

  static schema::SVDFOptionsT Check(const Prepare& node) {
    node.ExpectOperands(3, 2);
    const auto options = node.node.Options<schema::SVDFOptionsT>();
    ToActivation(options.fused_activation_function);
    node.Input(0, "input", {Type::kFloat32});
    node.ExpectOutputType({Type::kFloat32});
    CheckWeights(node.input(kFeatureWeights), "input 1 (weights_feature)", 2);
    CheckWeights(node.input(kTimeWeights), "input 2 (weights_time)", 2);
    const Shape& time = node.input(kTimeWeights).shape;
    const int64_t filters = node.input(kFeatureWeights).shape[0];
    Require(time[0] == filters, "input 2 (weights_time): expected {} rows, found {}", filters,
            time);
    Require(options.rank > 0 && filters % options.rank == 0, "rank {} does not divide {} filters",
            options.rank, filters);
    const Tensor& state = node.Input(kState, "state", {Type::kFloat32, Type::kInt16, Type::kInt8});
    Require(state.is_variable && state.shape.Count() % time.Count() == 0,
            "input 4 (state): expected a variable with rows of {}, found shape {}", time.Count(),
            state.shape);
    Require(!IsNarrow(state.type) || state.quantization.present(),
            "input 4 (state) has no quantization scale");
    CheckBias(node, kBias, filters / options.rank, kState, kTimeWeights);
    return options;
  }

  static Weights Pack(const WeightSource& source, kernels::Store& store) {
    const kernels::Weights time = source.Matrix(kTimeWeights);
    const kernels::Weights features = source.Matrix(kFeatureWeights);
    return {
        kernels::Dense::Pack({&features, 1}, {}, Activation::kNone, source.tensor(0)->grid, store),
        store.PackVector({&time, 1}),
        store.PackBias(source.LayerBias(kBias, kState, kTimeWeights), time.rows)};
  }

  schema::SVDFOptionsT options_;
  int64_t filters_;
  int64_t memory_;
  Packed<Weights> weights_;
};

constexpr OpRow kRows[] = {{OpCode::SVDF, Make<Svdf>, FirstOnReals}};

}  // namespace

constexpr Family kSvdf = kRows;

}  // namespace weft::ops
