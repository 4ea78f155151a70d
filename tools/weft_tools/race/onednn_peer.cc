// oneDNN 3's recurrent layers behind two C calls. See onednn.py for the arrays' layouts.
#include <dnnl.hpp>
#include <memory>
#include <unordered_map>

using dnnl::memory;
using Tag = memory::format_tag;

enum Cell { kRnn, kGru, kLstm };

struct Sizes {
  int cell, directions, batch_major, input, units, output, steps, batch;
};

struct Arrays {
  float *x, *y, *w, *r, *bias;
  float *peepholes, *projection;  // May be null.
};

struct Peer {
  dnnl::engine cpu{dnnl::engine::kind::cpu, 0};
  dnnl::stream queue{cpu};
  dnnl::primitive layer;
  std::unordered_map<int, memory> arguments;
};

namespace {

memory::desc Floats(const memory::dims& dims, Tag tag) {
  return {dims, memory::data_type::f32, tag};
}

// Lets the primitive choose the layout.
memory::desc AnyLayout(const memory::desc& plain) {
  return plain.is_zero() ? plain : Floats(plain.get_dims(), Tag::any);
}

}  // namespace

// Null if oneDNN refuses the layer.
extern "C" Peer* peer_create(const Sizes* sizes, const Arrays* arrays) try {
  const auto [cell, directions, batch_major, input, units, output, steps, batch] = *sizes;
  const int gates = cell == kLstm ? 4 : cell == kGru ? 3 : 1;
  const Tag layout = batch_major ? Tag::ntc : Tag::tnc;
  const memory::desc none;
  const auto x = Floats({steps, batch, input}, layout);
  const auto y = Floats({steps, batch, directions * output}, layout);
  const auto w = Floats({1, directions, input, gates, units}, Tag::ldigo);
  const auto r = Floats({1, directions, output, gates, units}, Tag::ldigo);
  const auto bias = Floats({1, directions, gates + (cell == kGru), units}, Tag::ldgo);
  const auto peepholes = arrays->peepholes ? Floats({1, directions, 3, units}, Tag::ldgo) : none;
  const auto projection =
      arrays->projection ? Floats({1, directions, units, output}, Tag::ldio) : none;

  auto peer = std::make_unique<Peer>();
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  const auto kind = dnnl::prop_kind::forward_inference;
  const auto way = directions == 2 ? dnnl::rnn_direction::bidirectional_concat
                                   : dnnl::rnn_direction::unidirectional_left2right;
  const auto plan = [&]() -> dnnl::primitive_desc {
    if (cell == kLstm) {
      return dnnl::lstm_forward::primitive_desc(peer->cpu, kind, way, x, none, none, AnyLayout(w),
                                                AnyLayout(r), peepholes, AnyLayout(projection),
                                                bias, y, none, none, attributes);
    }
    if (cell == kGru) {
      return dnnl::lbr_gru_forward::primitive_desc(peer->cpu, kind, way, x, none, AnyLayout(w),
                                                   AnyLayout(r), bias, y, none, attributes);
    }
    return dnnl::vanilla_rnn_forward::primitive_desc(peer->cpu, kind, dnnl::algorithm::eltwise_tanh,
                                                     way, x, none, AnyLayout(w), AnyLayout(r), bias,
                                                     y, none, attributes);
  }();

  const auto bind = [&](int argument, const memory::desc& plain, float* data) {
    if (!data) return;
    memory& bound = peer->arguments[argument] = memory(plain, peer->cpu, data);
    const memory::desc wanted = plan.query_md(dnnl::query::exec_arg_md, argument);
    if (wanted == plain) return;
    memory packed(wanted, peer->cpu);
    dnnl::reorder(bound, packed).execute(peer->queue, bound, packed);
    bound = packed;
  };
  bind(DNNL_ARG_SRC_LAYER, x, arrays->x);
  bind(DNNL_ARG_DST_LAYER, y, arrays->y);
  bind(DNNL_ARG_WEIGHTS_LAYER, w, arrays->w);
  bind(DNNL_ARG_WEIGHTS_ITER, r, arrays->r);
  bind(DNNL_ARG_BIAS, bias, arrays->bias);
  bind(DNNL_ARG_WEIGHTS_PEEPHOLE, peepholes, arrays->peepholes);
  bind(DNNL_ARG_WEIGHTS_PROJECTION, projection, arrays->projection);
  peer->arguments[DNNL_ARG_SCRATCHPAD] = memory(plan.scratchpad_desc(), peer->cpu);
  peer->layer = dnnl::primitive(plan);
  return peer.release();
} catch (const dnnl::error&) {
  return nullptr;
}

extern "C" void peer_run(Peer* peer) {
  peer->layer.execute(peer->queue, peer->arguments);
  peer->queue.wait();
}

extern "C" const dnnl_version_t* peer_version() { return dnnl::version(); }
