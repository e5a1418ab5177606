#include "engine/base/call_context.h"

namespace freshet {
namespace {

thread_local CallContext own_context;

}  // namespace

const CallContext& call_context() { return own_context; }

InContext::InContext(CallContext context) : before_(std::exchange(own_context, std::move(context))) {}

InContext::~InContext() { own_context = std::move(before_); }

}  // namespace freshet
