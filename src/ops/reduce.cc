// Operators that look along whole axes.
#include "kernels/convert.h"
#include "kernels/elementwise.h"
#include "ops/layout.h"
#include "ops/table.h"

namespace weft::ops {
namespace {

using kernels::Binary;

class Reduce final : public Op {
 public:
  Reduce(Prepare& node, Binary function)
      : keep_dims_(node.node.Options<schema::ReducerOptionsT>().keep_dims) {
    node.ExpectOperands(2);
    node.CopiedInput(0);
    node.ShapeInput(1, "axis");
    const Type type = node.output().type;
    combine_ = FindKernel(function, type);
    if (!combine_) Fail(Status::kUnsupported, "input 0: type {} is not supported", type);
    if (node.node.code == OpCode::MEAN) divide_ = FindKernel(Binary::kDivide, type);
    const float identity = function == Binary::kMaximum                                ? -kInfinity
                           : function == Binary::kMinimum                              ? kInfinity
                           : function == Binary::kMultiply || function == Binary::kAnd ? 1
                                                                                       : 0;
    kernels::Cast(&identity, Type::kFloat32, identity_, type, 1);
  }

  void Reshape(Step& step) const override {
    const Shape& in = step.input(0).shape;
    std::array<bool, kMaxRank> reduced{};
    for (int64_t i = 0; i < step.input(1).count && in.rank() > 0; ++i) {
      reduced[ResolveAxis(step.input(1).Integer(i), in.rank())] = true;
    }
    Shape kept;
    Shape squeezed;
    for (int axis = 0; axis < in.rank(); ++axis) {
      kept.Append(reduced[axis] ? 1 : in[axis]);
      if (!reduced[axis]) squeezed.Append(in[axis]);
    }
    step.SetOutputShape(keep_dims_ ? kept : squeezed);
    step.memo<Loops>() = NestOver(Layout(in), Layout::Repeated(kept, in));
  }

  void Run(Step& step) const override {
    const Value& in = step.input(0);
    const Value& out = step.output();
    const int64_t size = out.element_size();
    kernels::CopyItems(identity_, 0, out.data, size, out.count, size);
    const Loops& loops = step.memo<Loops>();
    loops.ForEachRun([&](const Loops::Offsets& at) {
      std::byte* result = out.data + at[1] * size;
      if (loops.run().strides[1] == 0) {
        Fold(in.data + at[0] * size, loops.run().extent, size, result);
      } else {
        combine_({result}, {in.data + at[0] * size}, result, loops.run().extent, {});
      }
    });
    if (divide_) {
      const int64_t terms = in.count / out.count;
      int64_t divisor = 0;
      kernels::Cast(&terms, Type::kInt64, &divisor, out.type(), 1);
      divide_({out.data}, {&divisor, 0}, out.data, out.count, {});
    }
  }

 private:
  using Loops = kernels::Nest<2>;

  // Combines a run into one element, by way of partial results that fill whole vectors.
  void Fold(const std::byte* run, int64_t count, int64_t size, std::byte* result) const {
    constexpr int64_t kPartials = 128;
    alignas(kAlignment) std::byte partials[kPartials * sizeof(int64_t)];
    int64_t width = std::min(count, kPartials);
    std::copy_n(run, width * size, partials);
    for (int64_t done = width; done < count; done += width) {
      combine_({partials}, {run + done * size}, partials, std::min(width, count - done), {});
    }
    for (; width > 1; width -= width / 2) {
      combine_({partials}, {partials + (width - width / 2) * size}, partials, width / 2, {});
    }
    combine_({result}, {partials}, result, 1, {});
  }

  bool keep_dims_;
  kernels::BinaryKernel combine_;
  kernels::BinaryKernel divide_ = nullptr;
  alignas(int64_t) std::byte identity_[sizeof(int64_t)]{};
};

// ARG_MAX and ARG_MIN: the first of the most extreme.
class FindExtreme final : public Op {
 public:
  explicit FindExtreme(Prepare& node) : largest_(node.node.code == OpCode::ARG_MAX) {
    node.ExpectOperands(2);
    node.Input(0, "input", {Type::kFloat32, Type::kInt32, Type::kInt64, Type::kBool});
    node.ShapeInput(1, "axis");
    node.ExpectOutputType({Type::kInt32, Type::kInt64});
  }

  void Reshape(Step& step) const override {
    const Shape& in = step.input(0).shape;
    const int axis = step.memo<int>() = ResolveAxis(step.Scalar(1, "axis"), in.rank());
    step.SetOutputShape(in.Without(axis));
    Require(in[axis] > 0 || step.output().count == 0, "axis {} of shape {} is empty", axis, in);
  }

  void Run(Step& step) const override {
    const Value& in = step.input(0);
    const Value& out = step.output();
    const int64_t extent = in.shape[step.memo<int>()];
    const int64_t inner = in.shape.Count(step.memo<int>() + 1);
    for (int64_t i = 0; i < out.count; ++i) {
      int64_t best = 0;
      VisitType(in.type(), [&]<typename T>(T) {
        const T* line = in.as<T>() + i / inner * extent * inner + i % inner;
        for (int64_t j = 1; j < extent; ++j) {
          const T value = line[j * inner];
          if (largest_ ? value > line[best * inner] : value < line[best * inner]) best = j;
        }
      });
      kernels::Cast(&best, Type::kInt64, out.data + i * out.element_size(), out.type(), 1);
    }
  }

 private:
  bool largest_;
};

class CumulativeSum final : public Op {
 public:
  explicit CumulativeSum(Prepare& node) : options_(node.node.Options<schema::CumsumOptionsT>()) {
    node.ExpectOperands(2);
    node.ExpectOutputType(
        {node.Input(0, "input", {Type::kFloat32, Type::kInt32, Type::kInt64}).type});
    node.ShapeInput(1, "axis");
    add_ = FindKernel(Binary::kAdd, node.output().type);
  }

  void Reshape(Step& step) const override {
    step.memo<int>() = ResolveAxis(step.Scalar(1, "axis"), step.input(0).shape.rank());
    step.SetOutputShape(step.input(0).shape);
  }

  void Run(Step& step) const override {
    const Value& out = step.output();
    const int64_t extent = out.shape[step.memo<int>()];
    const int64_t inner = out.shape.Count(step.memo<int>() + 1);
    const int64_t bytes = inner * out.element_size();
    const int64_t stride = options_.reverse ? -bytes : bytes;
    for (int64_t line = 0; line < out.bytes; line += extent * bytes) {
      int64_t at = line + (options_.reverse ? (extent - 1) * bytes : 0);
      const std::byte* in = step.input(0).data;
      options_.exclusive ? std::fill_n(out.data + at, bytes, std::byte{})
                         : std::copy_n(in + at, bytes, out.data + at);
      for (int64_t i = 1; i < extent; ++i, at += stride) {
        add_({out.data + at}, {in + at + (options_.exclusive ? 0 : stride)}, out.data + at + stride,
             inner, {});
      }
    }
  }

 private:
  schema::CumsumOptionsT options_;
  kernels::BinaryKernel add_;
};

class Softmax final : public Op {
 public:
  explicit Softmax(Prepare& node) : logarithm_(node.node.code == OpCode::LOG_SOFTMAX) {
    node.ExpectOperands(1);
    node.Input(0, "input", {Type::kFloat32});
    node.ExpectOutputType({Type::kFloat32});
    if (!logarithm_) beta_ = node.node.Options<schema::SoftmaxOptionsT>().beta;
  }

  void Reshape(Step& step) const override { step.SetOutputShape(step.input(0).shape); }

  void Run(Step& step) const override {
    const Value& in = step.input(0);
    kernels::Softmax(in.as<float>(), step.output().as<float>(), in.count / in.shape.back(),
                     in.shape.back(), beta_, logarithm_);
  }

 private:
  bool logarithm_;
  float beta_ = 1;
};

constexpr OpRow kRows[] = {
    {OpCode::ARG_MAX, Make<FindExtreme>, OnReals},
    {OpCode::ARG_MIN, Make<FindExtreme>, OnReals},
    {OpCode::CUMSUM, Make<CumulativeSum>, OnReals},
    {OpCode::LOG_SOFTMAX, Make<Softmax>, OnReals},
    {OpCode::MEAN, Make<Reduce, Binary::kAdd>, OnReals},
    {OpCode::REDUCE_ALL, Make<Reduce, Binary::kAnd>},
    {OpCode::REDUCE_ANY, Make<Reduce, Binary::kOr>},
    {OpCode::REDUCE_MAX, Make<Reduce, Binary::kMaximum>, OnReals},
    {OpCode::REDUCE_MIN, Make<Reduce, Binary::kMinimum>, OnReals},
    {OpCode::REDUCE_PROD, Make<Reduce, Binary::kMultiply>, OnReals},
    {OpCode::SOFTMAX, Make<Softmax>, OnReals},
    {OpCode::SUM, Make<Reduce, Binary::kAdd>, OnReals},
};

}  // namespace

constexpr Family kReductions = kRows;

}  // namespace weft::ops
