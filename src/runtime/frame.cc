#include "runtime/frame.h"

#include <chrono>

#include "kernels/convert.h"

namespace weft {
namespace {

void Clear(const Value& state) {
  kernels::FillWithZero(state.data, state.tensor->encoding(), state.count);
}

// Calls visit(value) for each operand that is present.
template <typename Visitor>
void ForEach(std::span<Value* const> operands, const Visitor& visit) {
  for (Value* value : operands) {
    if (value) visit(*value);
  }
}

}  // namespace

Frame::Frame(const Subgraph& subgraph, const Routine& routine, int index, Session& session)
    : routine_(routine), index_(index), session_(session), values_(subgraph.tensors.size()) {
  for (size_t id = 0; id < values_.size(); ++id) {
    session.Attach(values_[id], subgraph.tensors[id]);
    values_[id].follows_batch = subgraph.tensors[id].is_variable;
  }
  for (const int id : subgraph.inputs) inputs.push_back(&values_[id]);
  for (const int id : subgraph.outputs) outputs.push_back(&values_[id]);

  size_t count = 0;
  for (const Node& node : subgraph.nodes) count += node.inputs.size() + node.outputs.size();
  operands_.reserve(count);
  const auto values_of = [&](const std::vector<int>& ids) {
    for (const int id : ids) operands_.push_back(id == kAbsent ? nullptr : &values_[id]);
    return std::span(operands_).last(ids.size());
  };
  stages_.reserve(routine.tasks.size());
  for (const Task& task : routine.tasks) {
    stages_.push_back(
        {.op = task.op.get(),
         .step = {session, values_of(task.node->inputs), values_of(task.node->outputs)},
         .task = &task});
    ForEach(stages_.back().step.outputs, [](Value& result) { result.follows_batch = false; });
  }
  ForEach(inputs, [](Value& input) { input.follows_batch = false; });

  for (int id = 0; id < std::ssize(values_); ++id) {
    if (!values_[id].follows_batch) continue;
    states_.push_back({id, subgraph.tensors[id].shape});
    session.Resize(values_[id], states_.back().settled);
  }
  ClearState();
}

void Frame::ClearState() {
  for (const State& state : states_) Clear(values_[state.tensor]);
}

// Gives memory, and its initial value, to each state that a new batch size has resized.
void Frame::SettleState() {
  for (State& state : states_) {
    Value& value = values_[state.tensor];
    if (value.shape == state.settled) continue;
    value.Fit(session_.budget);
    Clear(value);
    state.settled = value.shape;
  }
}

// After a failure, each state keeps what it had.
void Frame::UnsettleState() {
  for (const State& state : states_) session_.SetShape(values_[state.tensor], state.settled);
}

void Frame::MakeRoom(Stage& stage) {
  if (stage.task->is_view) return;
  ForEach(stage.step.outputs, [&](Value& result) { result.Fit(session_.budget); });
  stage.step.scratch.Fit(session_.budget);
}

void Frame::Reshape(Stage& stage) {
  const Task& task = *stage.task;
  Step& step = stage.step;
  stage.reshaped = false;
  stage.op->Reshape(step);
  bool has_work = task.always_runs;
  ForEach(step.outputs, [&](const Value& result) { has_work |= result.count > 0; });
  if (task.timing == Timing::kWithShapes) {
    MakeRoom(stage);
    if (has_work) stage.op->Run(step);
    session_.StopIfCancelled();  // Its result may be unfinished, and must not be kept.
    ForEach(step.outputs, [&](Value& result) { result.changed_at = ++session_.clock; });
  }
  stage.runs = has_work && task.timing == Timing::kEachRun;
  stage.reshaped = true;
  stage.checked_at = task.reshapes_each_run ? 0 : session_.clock;
}

void Frame::Refresh(Stage& stage) {
  bool is_stale = !stage.reshaped || stage.task->reshapes_each_run;
  ForEach(stage.step.inputs,
          [&](const Value& input) { is_stale |= input.changed_at > stage.checked_at; });
  if (!is_stale) {
    stage.checked_at = session_.clock;
    return;
  }
  try {
    Reshape(stage);
    if (stage.runs) MakeRoom(stage);
    if (!stage.task->is_pure) SettleState();
  } catch (...) {
    stage.reshaped = false;
    stage.checked_at = 0;
    UnsettleState();
    throw;
  }
}

void Frame::Plan() {
  if (IsPlanned()) return;
  planned_at_ = 0;
  Forget();
  try {
    for (Stage& stage : stages_) {
      bool is_ready = !stage.task->reshapes_each_run;
      ForEach(stage.step.inputs, [&](const Value& input) { is_ready &= input.shaped; });
      if (is_ready) AtNode(*stage.task->node, index_, [&] { Reshape(stage); });
    }
    LayOutArena();
    SettleState();
  } catch (...) {
    Forget();
    UnsettleState();
    throw;
  }
  planned_at_ = session_.clock;
}

void Frame::Forget() {
  for (Stage& stage : stages_) {
    stage.reshaped = false;
    stage.checked_at = 0;
    stage.step.scratch.Release();
    ForEach(stage.step.outputs, [](Value& result) {
      result.Release();
      result.shaped = false;
    });
  }
}

void Frame::LayOutArena() {
  std::vector<Placement> placements;
  std::vector<Block*> blocks;
  for (int i = 0; i < std::ssize(stages_); ++i) {
    Stage& stage = stages_[i];
    if (!stage.reshaped || !stage.runs || stage.task->is_view) continue;
    const auto add = [&](Block& block, int tensor, int last) {
      if (block.bytes == 0) return;
      placements.push_back(
          {.bytes = block.bytes, .first = i, .last = std::max(i, last), .tag = tensor});
      blocks.push_back(&block);
    };
    add(stage.step.scratch, kAbsent, i);
    for (const int id : stage.task->node->outputs) {
      if (id != kAbsent && values_[id].shaped) add(values_[id], id, routine_.last_use[id]);
    }
  }
  if (const int64_t size = PlanArena(placements); size > arena_.size()) {
    arena_ = {};
    arena_ = Buffer(session_.budget, size);
  }
  for (size_t i = 0; i < blocks.size(); ++i) {
    blocks[i]->data = arena_.data() + placements[i].offset;
    blocks[i]->room = blocks[i]->bytes;
  }
  placements_ = std::move(placements);
}

void Frame::RunTimed(Stage& stage) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  stage.op->Run(stage.step);
  seconds_[&stage - stages_.data()] += std::chrono::duration<double>(Clock::now() - start).count();
}

void Frame::Run() {
  const bool is_timed = !seconds_.empty();
  session_.StopIfCancelled();  // A loop's subgraphs may have no steps.
  for (Stage& stage : stages_) {
    AtNode(*stage.task->node, index_, [&] {
      if (stage.checked_at != session_.clock) Refresh(stage);
      if (stage.runs) is_timed ? RunTimed(stage) : stage.op->Run(stage.step);
    });
    session_.StopIfCancelled();
  }
}

}  // namespace weft
