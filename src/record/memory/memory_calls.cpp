// The functions of record/recorder.h that concern memory.
#include "format/records.hpp"
#include "record/context/caller.hpp"
#include "record/guarded.hpp"
#include "record/recorder.h"
#include "record/session.hpp"

namespace kerntap::record {
namespace {

/// An allocation can outlive the launches that a full file keeps, so its context must last too.
[[gnu::cold, gnu::noinline]] uint32_t keep_transient(Session& session, uint32_t context) {
  if (!session.memory().admits_transient(context)) {
    return 0;
  }
  session.make_lasting({format::RecordKind::kContext, context});
  return context;
}

uint32_t lasting_context(Session& session, uint32_t context) {
  const Reference reference{format::RecordKind::kContext, context};
  return reference.is_transient() ? keep_transient(session, context) : context;
}

uint32_t allocating_context(Session& session) {
  return lasting_context(session, kerntap_recorder_call_context());
}

/// A step takes thousands of small blocks, so their contexts are found in a quicker way.
uint32_t context_of_block(Session& session, uint64_t bytes) {
  constexpr uint64_t kLargeBytes = uint64_t{32} << 20;
  if (!session.wants_lines()) {
    return allocating_context(session);
  }
  // Both sizes go through one call, or a growing array's native stack would change with its size.
  const auto use = bytes < kLargeBytes ? Caller::Use::kSmallBlock : Caller::Use::kHostCall;
  return lasting_context(session, Caller::current(session).context(use));
}

template <typename Write>
void write_memory(Write write) {
  guarded(KERNTAP_COUNTER_LOST_MEMORY, write);
}

/// Taking and returning a block share one copy of this function, which is then more likely to be in
/// the processor's caches.
[[gnu::noinline]] void change_pool(kerntap_pool pool, PoolLedger::Change change) {
  write_memory([&](Session& session) {
    change.context = change.is_return ? 0 : context_of_block(session, change.bytes);
    return session.memory().change_pool(pool, change);
  });
}

void list(std::vector<kerntap_allocation> (MemoryLog::*listed)(), kerntap_allocation_visitor visit,
          void* user) {
  guarded(KERNTAP_COUNTER_LOST_CATALOG, [&](Session& session) {
    for (const kerntap_allocation& allocation : (session.memory().*listed)()) {
      visit(&allocation, user);
    }
    return true;
  });
}

}  // namespace
}  // namespace kerntap::record

using kerntap::record::allocating_context;
using kerntap::record::change_pool;
using kerntap::record::Session;
using kerntap::record::write_memory;

void kerntap_recorder_allocate(const kerntap_allocation* allocation) {
  write_memory([&](Session& session) {
    const bool is_own = allocation->kind != KERNTAP_MEMORY_BORROWED &&
                        allocation->kind != KERNTAP_MEMORY_SUB_OBJECT;
    return session.memory().allocate(*allocation, is_own ? allocating_context(session) : 0);
  });
}

void kerntap_recorder_free(uint64_t address, uint64_t bytes) {
  write_memory([&](Session& session) { return session.memory().free(address, bytes, false); });
}

void kerntap_recorder_free_begin(uint64_t address, uint64_t bytes) {
  write_memory([&](Session& session) { return session.memory().free(address, bytes, true); });
}

void kerntap_recorder_free_end(int refused) {
  write_memory([&](Session& session) { return session.memory().end_frees(refused != 0); });
}

void kerntap_recorder_free_owned(uint64_t owner) {
  write_memory([&](Session& session) { return session.memory().free_owned(owner); });
}

void kerntap_recorder_pool_take(kerntap_pool pool, uint64_t address, uint64_t bytes) {
  change_pool(pool, {.address = address, .bytes = bytes});
}

void kerntap_recorder_pool_return(kerntap_pool pool, uint64_t address, uint64_t bytes) {
  change_pool(pool, {.address = address, .bytes = bytes, .is_return = true});
}

void kerntap_recorder_list_allocations(kerntap_allocation_visitor visit, void* user) {
  kerntap::record::list(&kerntap::record::MemoryLog::allocations, visit, user);
}

void kerntap_recorder_list_pool_blocks(kerntap_allocation_visitor visit, void* user) {
  kerntap::record::list(&kerntap::record::MemoryLog::pool_blocks, visit, user);
}

void kerntap_recorder_refusal(const kerntap_refusal* refusal) {
  write_memory([&](Session& session) {
    return session.memory().refuse(*refusal, allocating_context(session));
  });
}

void kerntap_recorder_free_memory(uint32_t device, uint64_t bytes) {
  write_memory([&](Session& session) { return session.memory().note_free_memory(device, bytes); });
}
