// Resource variables: state that a model declares, by name.
#include "ops/table.h"

namespace weft::ops {
namespace {

ResourceVariable& VariableOf(const Step& step) {
  const int64_t number = step.Scalar(0, "resource");
  Require(0 <= number && number < std::ssize(step.session.variables), "input 0 is no variable");
  return step.session.variables[number];
}

void ExpectTensor(const Tensor& value) {
  Require(value.type != Type::kResource && value.type != Type::kList, "a variable cannot hold a {}",
          value.type);
}

class VarHandle final : public Op {
 public:
  explicit VarHandle(Prepare& node) {
    node.ExpectOperands(0);
    node.ExpectOutputType({Type::kResource});
    const auto options = node.node.Options<schema::VarHandleOptionsT>();
    auto& numbers = node.model.variables;
    number_ = numbers.emplace(options.container + '\0' + options.shared_name, numbers.size())
                  .first->second;
  }

  void Reshape(Step& step) const override { step.SetOutputShape({}); }
  void Run(Step& step) const override { *step.output().as<int32_t>() = number_; }

 private:
  int32_t number_;
};

class ReadVariable final : public Op {
 public:
  explicit ReadVariable(Prepare& node) {
    node.ExpectOperands(1);
    node.Input(0, "resource", {Type::kResource});
    node.uses[0] = Use::kReshape;
    ExpectTensor(node.output());
  }

  void Reshape(Step& step) const override {
    const ResourceVariable& variable = VariableOf(step);
    if (variable.assigned) step.SetOutputShape(variable.shape);
  }

  void Run(Step& step) const override {
    const ResourceVariable& variable = VariableOf(step);
    Value& out = step.output();
    Require(variable.assigned, "the variable is read before anything is assigned to it");
    Require(variable.type == out.type(), "output: expected the variable's type {}, found {}",
            variable.type, out.type());
    step.session.Resize(out, variable.shape);
    std::copy_n(variable.data, out.bytes, out.data);
  }
};

class AssignVariable final : public Op {
 public:
  explicit AssignVariable(Prepare& node) {
    node.ExpectOperands(2, 0, 0);
    node.Input(0, "resource", {Type::kResource});
    node.uses[0] = Use::kReshape;
    ExpectTensor(node.input(1));
  }

  void Reshape(Step& step) const override { VariableOf(step); }

  void Run(Step& step) const override {
    const Value& value = step.input(1);
    step.session.state_changed = true;
    VariableOf(step).Assign(value.type(), value.shape,
                            {value.data, static_cast<size_t>(value.bytes)}, step.session.budget);
  }
};

constexpr OpRow kRows[] = {
    {OpCode::ASSIGN_VARIABLE, Make<AssignVariable>},
    {OpCode::READ_VARIABLE, Make<ReadVariable>},
    {OpCode::VAR_HANDLE, Make<VarHandle>},
};

}  // namespace

constexpr Family kVariables = kRows;

}  // namespace weft::ops
