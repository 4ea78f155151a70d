// Operators that work element by element, with NumPy's broadcasting.
#include "kernels/elementwise.h"

#include "ops/layout.h"
#include "ops/table.h"

namespace weft::ops {
namespace {

using kernels::Binary;
using kernels::Unary;

template <typename Function>
auto RequireKernel(Function function, Type type) {
  const auto kernel = FindKernel(function, type);
  if (!kernel) Fail(Status::kUnsupported, "input 0: type {} is not supported", type);
  return kernel;
}

class Map final : public Op {
 public:
  Map(Prepare& node, Unary function) {
    node.ExpectOperands(1);
    node.ExpectOutputType({node.input(0).type});
    if (function == Unary::kLeakyRelu)
      slope_ = node.node.Options<schema::LeakyReluOptionsT>().alpha;
    if (function == Unary::kGelu && node.node.Options<schema::GeluOptionsT>().approximate) {
      function = Unary::kGeluApproximate;
    }
    kernel_ = RequireKernel(function, node.input(0).type);
  }

  void Reshape(Step& step) const override { step.SetOutputShape(step.input(0).shape); }

  void Run(Step& step) const override {
    kernel_(step.input(0).data, step.output().data, step.output().count, slope_);
  }

 private:
  kernels::UnaryKernel kernel_;
  float slope_ = 0;
};

class Zip final : public Op {
 public:
  Zip(Prepare& node, Binary function) : activation_(node.node.FusedActivation()) {
    node.ExpectOperands(2);
    const Type type = node.input(0).type;
    node.Input(1, "second operand", {type});
    node.ExpectOutputType({YieldsBool(function) ? Type::kBool : type});
    Require(IsClamp(activation_) || type == Type::kFloat32, "this activation needs float32, not {}",
            type);
    kernel_ = RequireKernel(function, type);
    in_size_ = SizeOf(type);
    out_size_ = SizeOf(node.output().type);
  }

  void Reshape(Step& step) const override {
    const Shape shape = Broadcast(step.input(0).shape, step.input(1).shape);
    // An axis that a resize has made 1 must not be repeated to match what the file has baked in.
    for (const Value* operand : step.inputs) {
      const int rank = operand->shape.rank();
      for (int axis = 0; axis < rank; ++axis) {
        if (operand->shape[axis] != shape[shape.rank() - rank + axis])
          step.ExpectFileExtent(*operand, axis);
      }
    }
    step.SetOutputShape(shape);
    step.memo<Loops>() = NestOver(Layout::Repeated(step.input(0).shape, shape),
                                  Layout::Repeated(step.input(1).shape, shape), Layout(shape));
  }

  void Run(Step& step) const override {
    const Loops& loops = step.memo<Loops>();
    const Loops::Loop& run = loops.run();
    loops.ForEachRun([&](const Loops::Offsets& at) {
      kernel_({step.input(0).data + at[0] * in_size_, run.strides[0]},
              {step.input(1).data + at[1] * in_size_, run.strides[1]},
              step.output().data + at[2] * out_size_, run.extent, ClampOf(activation_));
    });
    if (!IsClamp(activation_)) {
      kernels::Activate(activation_, step.output().as<float>(), step.output().count);
    }
  }

 private:
  using Loops = kernels::Nest<3>;

  kernels::BinaryKernel kernel_;
  Activation activation_;
  int64_t in_size_;
  int64_t out_size_;
};

class AddN final : public Op {
 public:
  explicit AddN(Prepare& node) {
    node.ExpectOperands(1, Prepare::kAny);
    for (int i = 0; i < node.input_count(); ++i) node.CopiedInput(i);
    add_ = RequireKernel(Binary::kAdd, node.output().type);
  }

  void Reshape(Step& step) const override {
    for (int i = 1; i < std::ssize(step.inputs); ++i)
      step.ExpectShape(i, "term", step.input(0).shape);
    step.SetOutputShape(step.input(0).shape);
  }

  void Run(Step& step) const override {
    const Value& sum = step.output();
    std::copy_n(step.input(0).data, sum.bytes, sum.data);
    for (const Value* term : step.inputs.subspan(1))
      add_({sum.data}, {term->data}, sum.data, sum.count, {});
  }

 private:
  kernels::BinaryKernel add_;
};

class Select final : public Op {
 public:
  explicit Select(Prepare& node) : chooses_rows_(node.node.code == OpCode::SELECT) {
    node.ExpectOperands(3);
    node.Input(0, "condition", {Type::kBool});
    node.CopiedInput(1);
    node.CopiedInput(2);
  }

  void Reshape(Step& step) const override {
    const Shape values = Broadcast(step.input(1).shape, step.input(2).shape);
    Shape condition = step.input(0).shape;
    // The older operator lines a vector up with the first axis, not the last.
    if (chooses_rows_ && condition.rank() == 1) {
      while (condition.rank() < values.rank()) condition.Append(1);
    }
    const Shape shape = Broadcast(condition, values);
    step.SetOutputShape(shape);
    step.memo<Loops>() =
        NestOver(Layout::Repeated(condition, shape), Layout::Repeated(step.input(1).shape, shape),
                 Layout::Repeated(step.input(2).shape, shape), Layout(shape));
  }

  void Run(Step& step) const override {
    const Loops& loops = step.memo<Loops>();
    const Loops::Loop run = loops.run();
    const int64_t size = step.output().element_size();
    loops.ForEachRun([&](const Loops::Offsets& at) {
      // A condition that holds for the whole run picks it in one copy.
      const int64_t length = run.strides[0] == 0 ? run.extent : 1;
      for (int64_t i = 0; i < run.extent; i += length) {
        const int side = step.input(0).as<uint8_t>()[at[0] + i] ? 1 : 2;
        const int64_t stride = run.strides[side] * size;
        kernels::CopyItems(step.input(side).data + at[side] * size + i * stride, stride,
                           step.output().data + (at[3] + i) * size, size, length, size);
      }
    });
  }

 private:
  using Loops = kernels::Nest<4>;

  bool chooses_rows_;
};

constexpr OpRow kRows[] = {
    {OpCode::ABS, Make<Map, Unary::kAbs>, OnReals},
    {OpCode::CEIL, Make<Map, Unary::kCeil>, OnReals},
    {OpCode::COS, Make<Map, Unary::kCos>, OnReals},
    {OpCode::ELU, Make<Map, Unary::kElu>, OnReals},
    {OpCode::EXP, Make<Map, Unary::kExp>, OnReals},
    {OpCode::FLOOR, Make<Map, Unary::kFloor>, OnReals},
    {OpCode::GELU, Make<Map, Unary::kGelu>, OnReals},
    {OpCode::HARD_SWISH, Make<Map, Unary::kHardSwish>, OnReals},
    {OpCode::LEAKY_RELU, Make<Map, Unary::kLeakyRelu>, OnReals},
    {OpCode::LOG, Make<Map, Unary::kLog>, OnReals},
    {OpCode::LOGICAL_NOT, Make<Map, Unary::kLogicalNot>},
    {OpCode::LOGISTIC, Make<Map, Unary::kLogistic>, OnReals},
    {OpCode::NEG, Make<Map, Unary::kNegate>, OnReals},
    {OpCode::RELU, Make<Map, Unary::kRelu>, OnReals},
    {OpCode::RELU6, Make<Map, Unary::kRelu6>, OnReals},
    {OpCode::RELU_0_TO_1, Make<Map, Unary::kRelu0To1>, OnReals},
    {OpCode::RELU_N1_TO_1, Make<Map, Unary::kReluN1To1>, OnReals},
    {OpCode::ROUND, Make<Map, Unary::kRound>, OnReals},
    {OpCode::RSQRT, Make<Map, Unary::kRsqrt>, OnReals},
    {OpCode::SIGN, Make<Map, Unary::kSign>, OnReals},
    {OpCode::SIN, Make<Map, Unary::kSin>, OnReals},
    {OpCode::SQRT, Make<Map, Unary::kSqrt>, OnReals},
    {OpCode::SQUARE, Make<Map, Unary::kSquare>, OnReals},
    {OpCode::TANH, Make<Map, Unary::kTanh>, OnReals},

    {OpCode::ADD, Make<Zip, Binary::kAdd>, OnReals},
    {OpCode::DIV, Make<Zip, Binary::kDivide>, OnReals},
    {OpCode::EQUAL, Make<Zip, Binary::kEqual>, OnReals},
    {OpCode::FLOOR_DIV, Make<Zip, Binary::kFloorDivide>, OnReals},
    {OpCode::FLOOR_MOD, Make<Zip, Binary::kFloorModulo>, OnReals},
    {OpCode::GREATER, Make<Zip, Binary::kGreater>, OnReals},
    {OpCode::GREATER_EQUAL, Make<Zip, Binary::kGreaterEqual>, OnReals},
    {OpCode::LESS, Make<Zip, Binary::kLess>, OnReals},
    {OpCode::LESS_EQUAL, Make<Zip, Binary::kLessEqual>, OnReals},
    {OpCode::LOGICAL_AND, Make<Zip, Binary::kAnd>},
    {OpCode::LOGICAL_OR, Make<Zip, Binary::kOr>},
    {OpCode::MAXIMUM, Make<Zip, Binary::kMaximum>, OnReals},
    {OpCode::MINIMUM, Make<Zip, Binary::kMinimum>, OnReals},
    {OpCode::MUL, Make<Zip, Binary::kMultiply>, OnReals},
    {OpCode::NOT_EQUAL, Make<Zip, Binary::kNotEqual>, OnReals},
    {OpCode::POW, Make<Zip, Binary::kPower>, OnReals},
    {OpCode::PRELU, Make<Zip, Binary::kPrelu>, OnReals},
    {OpCode::SQUARED_DIFFERENCE, Make<Zip, Binary::kSquaredDifference>, OnReals},
    {OpCode::SUB, Make<Zip, Binary::kSubtract>, OnReals},

    {OpCode::ADD_N, Make<AddN>, OnReals},
    {OpCode::SELECT, Make<Select>, Copies},
    {OpCode::SELECT_V2, Make<Select>, Copies},
};

}  // namespace

constexpr Family kElementwise = kRows;

}  // namespace weft::ops
