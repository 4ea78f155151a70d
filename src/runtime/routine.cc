#include "runtime/routine.h"

#include "ops/table.h"

namespace weft {
namespace {

// Calls visit(tensor, use) for each input whose elements the task may need.
template <typename Visitor>
void ForEachReadInput(const Task& task, const Visitor& visit) {
  for (size_t i = 0; i < task.uses.size(); ++i) {
    if (task.node->inputs[i] != kAbsent && task.uses[i] != Use::kShapeOnly)
      visit(task.node->inputs[i], task.uses[i]);
  }
}

// Which tensors follow from constants and shapes alone.
std::vector<bool> FindKnown(const Subgraph& subgraph, const std::vector<Task>& tasks) {
  std::vector<bool> known(subgraph.tensors.size());
  for (size_t id = 0; id < known.size(); ++id) known[id] = subgraph.tensors[id].is_constant;
  for (const Task& task : tasks) {
    bool all_known = task.is_pure;
    ForEachReadInput(task, [&](int id, Use) { all_known &= known[id]; });
    for (const int id : task.node->outputs) {
      if (id != kAbsent) known[id] = all_known;
    }
  }
  return known;
}

}  // namespace

Task PrepareTask(const Node& node, const Subgraph& subgraph, const ModelParts& parts,
                 bool may_view) {
  Prepare prepare(node, subgraph, parts);
  prepare.may_view = may_view;
  std::unique_ptr<Op> op = FindOperator(node.code)->make(prepare);
  const bool always_runs =
      node.outputs.empty() || node.code == OpCode::READ_VARIABLE || !node.Callees().empty();
  return {&node,           std::move(op), std::move(prepare.uses), subgraph.IsPure(node),
          prepare.is_view, always_runs};
}

Routine::Routine(const Subgraph& subgraph, int index, bool is_entry, const ModelParts& parts)
    : last_use(subgraph.tensors.size(), -1) {
  const int end = static_cast<int>(subgraph.nodes.size());
  for (const int id : subgraph.outputs) last_use[id] = end;
  // A caller may read state after the run, even where an operator supplies it.
  for (size_t id = 0; id < last_use.size(); ++id) {
    if (is_entry && subgraph.tensors[id].is_variable) last_use[id] = end;
  }
  tasks.reserve(end);
  for (const Node& node : subgraph.nodes) {
    const bool is_result = is_entry && node.outputs.size() == 1 && last_use[node.outputs[0]] == end;
    tasks.push_back(
        AtNode(node, index, [&] { return PrepareTask(node, subgraph, parts, !is_result); }));
  }

  const std::vector<bool> known = FindKnown(subgraph, tasks);
  std::vector<bool> decides_shape(known.size());
  for (int i = end - 1; i >= 0; --i) {
    Task& task = tasks[i];
    const auto any_output = [&](const auto& holds) {
      return std::ranges::any_of(task.node->outputs,
                                 [&](int id) { return id != kAbsent && holds(id); });
    };
    if (any_output([&](int id) { return known[id] && decides_shape[id]; })) {
      task.timing = Timing::kWithShapes;
    } else if (task.is_pure && !any_output([&](int id) { return last_use[id] >= 0; })) {
      task.timing = Timing::kNever;
    }
    ForEachReadInput(task, [&](int id, Use use) {
      if (use == Use::kRun && task.timing == Timing::kNever) return;
      if (use == Use::kReshape || task.timing == Timing::kWithShapes) decides_shape[id] = true;
      task.reshapes_each_run |= use == Use::kReshape && !known[id];
      const bool lends = task.is_view && id == task.node->inputs[0];
      last_use[id] = std::max({last_use[id], i, lends ? last_use[task.node->outputs[0]] : i});
    });
  }
}

}  // namespace weft
