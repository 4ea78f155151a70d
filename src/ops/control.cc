// Operators that run subgraphs.
#include "ops/table.h"

namespace weft::ops {
namespace {

void ExpectSameKind(const Tensor& found, const Tensor& expected, std::string_view what,
                    size_t index) {
  Require(found.type == expected.type, "{} {}: expected type {}, found {}", what, index,
          expected.type, found.type);
  if (found.quantization.present() && expected.quantization.present() &&
      found.quantization != expected.quantization) {
    Fail(Status::kUnsupported, "{} {}: its quantization changes across the call", what, index);
  }
}

// The subgraph takes the node's inputs from `first` on.
void CheckArguments(const Prepare& node, int callee, int first) {
  const Subgraph& subgraph = node.model.graph.subgraphs[callee];
  Require(std::ssize(subgraph.inputs) == node.input_count() - first,
          "expected subgraph {} to take {} inputs, found {}", callee, node.input_count() - first,
          subgraph.inputs.size());
  for (size_t i = 0; i < subgraph.inputs.size(); ++i) {
    ExpectSameKind(subgraph.tensors[subgraph.inputs[i]], node.input(first + static_cast<int>(i)),
                   "subgraph input", i);
  }
}

// The subgraph yields the node's outputs.
void CheckResults(const Prepare& node, int callee) {
  const Subgraph& subgraph = node.model.graph.subgraphs[callee];
  Require(std::ssize(subgraph.outputs) == node.output_count(),
          "expected subgraph {} to yield {} outputs, found {}", callee, node.output_count(),
          subgraph.outputs.size());
  for (size_t i = 0; i < subgraph.outputs.size(); ++i) {
    ExpectSameKind(subgraph.tensors[subgraph.outputs[i]], node.output(static_cast<int>(i)),
                   "subgraph output", i);
  }
}

bool IsTrue(const Value& condition) {
  Require(condition.count == 1, "expected one element as the condition, found shape {}",
          condition.shape);
  return *condition.as<uint8_t>() != 0;
}

void CopyOut(const Step& step, size_t index, const Shape& shape, const std::byte* data) {
  step.session.Resize(step.output(index), shape);
  std::copy_n(data, step.output(index).bytes, step.output(index).data);
}

class If final : public Op {
 public:
  explicit If(Prepare& node) : branches_(node.node.Callees()) {
    node.ExpectOperands(1, Prepare::kAny, node.output_count());
    node.Input(0, "condition", {Type::kBool});
    for (const int branch : branches_) {
      CheckArguments(node, branch, 1);
      CheckResults(node, branch);
    }
  }

  void Reshape(Step& step) const override {
    Subroutine& first = *step.session.subgraphs[branches_[0]];
    Subroutine& second = *step.session.subgraphs[branches_[1]];
    try {
      for (Subroutine* branch : {&first, &second}) {
        for (size_t i = 0; i < branch->inputs.size(); ++i) {
          step.session.SetShape(*branch->inputs[i], step.input(i + 1).shape);
        }
        branch->Plan();
      }
    } catch (const Error& error) {
      // A branch that does not fit these shapes may be the one that the condition avoids.
      if (error.status() != Status::kInvalidModel) throw;
      return;
    }
    for (size_t i = 0; i < step.outputs.size(); ++i) {
      const Value& a = *first.outputs[i];
      const Value& b = *second.outputs[i];
      if (a.shaped && b.shaped && a.shape == b.shape) step.SetOutputShape(a.shape, i);
    }
  }

  void Run(Step& step) const override {
    Subroutine& branch = *step.session.subgraphs[branches_[IsTrue(step.input(0)) ? 0 : 1]];
    for (size_t i = 0; i < branch.inputs.size(); ++i) {
      step.session.Bind(*branch.inputs[i], step.input(i + 1).shape, step.input(i + 1).data);
    }
    branch.Run();
    for (size_t i = 0; i < branch.outputs.size(); ++i) {
      CopyOut(step, i, branch.outputs[i]->shape, branch.outputs[i]->data);
    }
  }

 private:
  std::vector<int> branches_;
};

// The values that go from each turn of a loop to the next.
class Carried {
 public:
  void Start(std::span<Value* const> initial) {
    slots_.resize(initial.size());
    for (size_t i = 0; i < initial.size(); ++i) {
      slots_[i].shape = initial[i]->shape;
      slots_[i].data = initial[i]->data;
    }
  }

  // Plans the body. A value whose shape a turn does not change has that shape at the end too.
  void Plan(const Step& step, Subroutine& body) {
    for (size_t i = 0; i < slots_.size(); ++i)
      step.session.SetShape(*body.inputs[i], slots_[i].shape);
    body.Plan();
    steady_ = true;
    for (size_t i = 0; i < slots_.size(); ++i) {
      steady_ &= body.outputs[i]->shaped && body.outputs[i]->shape == slots_[i].shape;
    }
    for (size_t i = 0; i < slots_.size() && steady_; ++i) {
      step.SetOutputShape(slots_[i].shape, i);
      if (body.outputs[i] == body.inputs[i]) continue;
      for (Block& copy : slots_[i].copies)
        copy.Reserve(body.outputs[i]->bytes, step.session.budget);
    }
  }

  bool steady() const { return steady_; }

  void Lend(Session& session, const Subroutine& callee) const {
    for (size_t i = 0; i < slots_.size(); ++i)
      session.Bind(*callee.inputs[i], slots_[i].shape, slots_[i].data);
  }

  // An output may be another of the turn's inputs, so each goes to the copy that is not lent out.
  void Collect(Session& session, const Subroutine& body) {
    for (size_t i = 0; i < slots_.size(); ++i) {
      const Value& next = *body.outputs[i];
      if (&next == body.inputs[i] && !next.tensor->is_variable) continue;
      Slot& slot = slots_[i];
      Block& copy = slot.copies[slot.data == slot.copies[0].data ? 1 : 0];
      copy.Reserve(next.bytes, session.budget);
      std::copy_n(next.data, next.bytes, copy.data);
      slot.shape = next.shape;
      slot.data = copy.data;
    }
  }

  void Finish(const Step& step) const {
    for (size_t i = 0; i < slots_.size(); ++i) CopyOut(step, i, slots_[i].shape, slots_[i].data);
  }

 private:
  struct Slot {
    Shape shape;
    std::byte* data = nullptr;
    std::array<Block, 2> copies;
  };

  std::vector<Slot> slots_;
  bool steady_ = false;
};

class While final : public Op {
 public:
  explicit While(Prepare& node)
      : condition_(node.node.Callees()[0]), body_(node.node.Callees()[1]) {
    node.ExpectOperands(0, Prepare::kAny, node.input_count());
    CheckArguments(node, condition_, 0);
    CheckArguments(node, body_, 0);
    CheckResults(node, body_);
    for (int i = 0; i < node.input_count(); ++i)
      ExpectSameKind(node.output(i), node.input(i), "output", i);
    const Subgraph& condition = node.model.graph.subgraphs[condition_];
    Require(condition.outputs.size() == 1 &&
                condition.tensors[condition.outputs[0]].type == Type::kBool,
            "expected subgraph {} to yield one bool", condition_);
    // A loop that counts to a constant would ignore steps added to what it indexes.
    const bool counts_to_constant = std::ranges::any_of(condition.nodes, [&](const Node& test) {
      return test.code == OpCode::LESS && test.input(1) != kAbsent &&
             condition.tensors[test.input(1)].is_constant;
    });
    if (counts_to_constant) fixed_sequences_ = node.model.graph.subgraphs[body_].IndexedInputs();
  }

  void Reshape(Step& step) const override {
    for (const int i : fixed_sequences_) {
      if (step.input(i).shape.rank() > 0) step.ExpectFileExtent(step.input(i), 0);
    }
    Subroutine& condition = *step.session.subgraphs[condition_];
    for (size_t i = 0; i < step.inputs.size(); ++i)
      step.session.SetShape(*condition.inputs[i], step.input(i).shape);
    condition.Plan();
    step.memo<Carried>().Start(step.inputs);
    step.memo<Carried>().Plan(step, *step.session.subgraphs[body_]);
  }

  void Run(Step& step) const override {
    Subroutine& condition = *step.session.subgraphs[condition_];
    Subroutine& body = *step.session.subgraphs[body_];
    Carried& carried = step.memo<Carried>();
    carried.Start(step.inputs);
    while (true) {
      carried.Lend(step.session, condition);
      condition.Run();
      if (!IsTrue(*condition.outputs[0])) break;
      step.session.SpendTurn();
      carried.Lend(step.session, body);
      body.Run();
      carried.Collect(step.session, body);
    }
    carried.Finish(step);
  }

 private:
  int condition_;
  int body_;
  std::vector<int> fixed_sequences_;
};

// See ScanOptions.
class Scan final : public Op {
 public:
  explicit Scan(Prepare& node) : scan_(std::get<ScanOptions>(node.node.options)) {
    node.ShapeInput(0, "turns");
    CheckArguments(node, scan_.body, 1);
    CheckResults(node, scan_.body);
    for (int i = 0; i < scan_.carried; ++i)
      ExpectSameKind(node.output(i), node.input(i + 1), "output", i);
  }

  void Reshape(Step& step) const override {
    Subroutine& body = *step.session.subgraphs[scan_.body];
    const int64_t turns = Turns(step);
    for (int i = scan_.carried; i < std::ssize(body.inputs); ++i) {
      const Value& whole = step.input(i + 1);
      if (IsSliced(i)) {
        Require(whole.shape.rank() > 0 && turns <= whole.shape[0],
                "the loop takes {} steps, and its input has shape {}", turns, whole.shape);
        if (turns < whole.shape[0]) step.ExpectFileExtent(whole, 0);
      }
      step.session.SetShape(*body.inputs[i], IsSliced(i) ? whole.shape.Without(0) : whole.shape);
    }
    Carried& carried = step.memo<Carried>();
    carried.Start(step.inputs.subspan(1, scan_.carried));
    carried.Plan(step, body);
    for (int i = scan_.carried; i < std::ssize(body.outputs) && carried.steady(); ++i) {
      if (body.outputs[i]->shaped)
        step.SetOutputShape(Stacked(i, body.outputs[i]->shape, turns), i);
    }
  }

  void Run(Step& step) const override {
    Session& session = step.session;
    Subroutine& body = *session.subgraphs[scan_.body];
    const int64_t turns = Turns(step);
    const bool bounded_by_input = scan_.sliced > 0 && step.input(1 + scan_.carried).count > 0;
    Carried& carried = step.memo<Carried>();
    carried.Start(step.inputs.subspan(1, scan_.carried));
    for (int64_t turn = 0; turn < turns; ++turn) {
      if (!bounded_by_input) session.SpendTurn();
      carried.Lend(session, body);
      for (int i = scan_.carried; i < std::ssize(body.inputs); ++i) {
        const Value& whole = step.input(i + 1);
        Value& part = *body.inputs[i];
        // Reshape has set its shape, and nothing else calls the body.
        session.Bind(part, part.shape, whole.data + (IsSliced(i) ? turn * part.bytes : 0));
      }
      body.Run();
      for (int i = scan_.carried; i < std::ssize(body.outputs); ++i)
        Stack(step, i, *body.outputs[i], turn, turns);
      carried.Collect(session, body);
    }
    carried.Finish(step);
    for (int i = scan_.carried; i < std::ssize(body.outputs) && turns == 0; ++i) {
      Require(body.outputs[i]->shaped, "the shape of an output is unknown after no steps");
      session.Resize(step.output(i), Stacked(i, body.outputs[i]->shape, 0));
      std::fill_n(step.output(i).data, step.output(i).bytes, std::byte{});
    }
  }

 private:
  static int64_t Turns(const Step& step) { return std::max<int64_t>(step.Scalar(0, "turns"), 0); }
  bool IsSliced(int input) const { return input < scan_.carried + scan_.sliced; }
  bool IsLastOnly(int output) const { return scan_.last_only[output - scan_.carried]; }

  Shape Stacked(int output, Shape item, int64_t turns) const {
    item.Insert(0, IsLastOnly(output) ? 1 : turns);
    return item;
  }

  void Stack(const Step& step, int index, const Value& item, int64_t turn, int64_t turns) const {
    if (IsLastOnly(index) && turn + 1 < turns) return;
    Value& stack = step.output(index);
    const int64_t position = IsLastOnly(index) ? 0 : turn;
    if (position == 0) step.session.Resize(stack, Stacked(index, item.shape, turns));
    Require(std::equal(item.shape.begin(), item.shape.end(), stack.shape.begin() + 1,
                       stack.shape.end()),
            "step {} yields shape {}, which does not fit {}", turn, item.shape, stack.shape);
    std::copy_n(item.data, item.bytes, stack.data + position * item.bytes);
  }

  ScanOptions scan_;
};

// The interpreter runs the subgraph when it is created or reset, so nothing is left to do.
class CallOnce final : public Op {
 public:
  explicit CallOnce(Prepare& node) {
    node.ExpectOperands(0, 0, 0);
    CheckArguments(node, node.node.Callees()[0], 0);
  }

  void Reshape(Step& /*step*/) const override {}
  void Run(Step& /*step*/) const override {}
};

constexpr OpRow kRows[] = {
    {OpCode::CALL_ONCE, Make<CallOnce>},
    {OpCode::IF, Make<If>},
    {OpCode::WHILE, Make<While>},
    {kScan, Make<Scan>},
};

}  // namespace

constexpr Family kControlFlow = kRows;

}  // namespace weft::ops
