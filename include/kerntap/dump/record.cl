/* An OpenCL dump under kerntap: a record for each work-item. Launch 0 is not being recorded. */

KERNTAP_DUMP_INLINE uchar kerntap_dump_text_bytes(constant char* text) {
  uchar bytes = 0;
  while (bytes < KERNTAP_DUMP_MAX_TEXT && text[bytes] != 0) {
    ++bytes;
  }
  return bytes;
}

/* Returns where the record goes, or the capacity if it has no room. */
KERNTAP_DUMP_INLINE uint kerntap_dump_reserve(volatile global kerntap_dump_control* control,
                                              const kerntap_dump_header* header) {
  const uint capacity = control->capacity;
  const uint position = control->cursor < capacity ? atomic_add(&control->cursor, header->units) : capacity;
  if (position < capacity && header->units <= capacity - position) {
    return position;
  }
  volatile global uint* lost = (volatile global uint*)&control->lost;
  if (header->kind != KERNTAP_DUMP_MISTAKE && atomic_inc(lost) == UINT_MAX) {
    atomic_inc(lost + 1);
  }
  return capacity;
}

/* Returns 0 if there is no room. */
KERNTAP_DUMP_INLINE int kerntap_dump_record(kerntap_dump_call* call, constant char* label,
                                            constant char* file KERNTAP_DUMP_ARG) {
  kerntap_dump_header* header = &call->header;
  for (constant char* next = file; *next != 0; ++next) {
    file = *next == '/' ? next + 1 : file;
  }
  const uint bytes = KERNTAP_TYPE_BYTES(header->type);
  header->line = call->line;
  header->launch = kerntap_launch;
  header->label_bytes = kerntap_dump_text_bytes(label);
  header->file_bytes = kerntap_dump_text_bytes(file);
  const uint front = KERNTAP_DUMP_FRONT_UNITS(*header);
  header->units = front + KERNTAP_DUMP_UNITS(header->count * bytes);
  header->position = kerntap_dump_reserve(kerntap_control, header);
  if (header->position == kerntap_control->capacity) {
    return 0;
  }
  global uchar* record = kerntap_records + (ulong)header->position * KERNTAP_DUMP_UNIT;
  global kerntap_dump_header* stored = (global kerntap_dump_header*)record;
  *stored = *header;
  global uchar* next = record + sizeof *header;
  for (uint index = 0; index < header->label_bytes; ++index) {
    *next++ = label[index];
  }
  for (uint index = 0; index < header->file_bytes; ++index) {
    *next++ = file[index];
  }
  next = record + front * KERNTAP_DUMP_UNIT;
  for (uint index = 0; index < header->count * bytes; ++index) {
    next[index] = kerntap_dump_byte(call, index / bytes, index % bytes);
  }
  mem_fence(CLK_GLOBAL_MEM_FENCE);
  atomic_xchg(&stored->epoch, kerntap_control->epoch);
  mem_fence(CLK_GLOBAL_MEM_FENCE);
  return 1;
}

/* One caller of each mistake at each line gets the word that says it is told, and the others null. */
KERNTAP_DUMP_INLINE volatile global uint* kerntap_dump_claim(const kerntap_dump_call* call, constant char* label,
                                                             volatile global kerntap_dump_control* control) {
  uint key = call->line * 16 + (uint)call->mistake.subject;
  for (constant char* next = label; *next != 0; ++next) {
    key = (key ^ *next) * 16777619U;
  }
  key |= 1U << 31;
  uint seen = 1;
  volatile global uint* told = 0;
  for (uint tries = 0; tries < KERNTAP_DUMP_TOLD && seen != 0 && seen != key; ++tries) {
    told = &control->told[(key + tries) % KERNTAP_DUMP_TOLD];
    seen = *told != 0 ? *told : atomic_cmpxchg(told, 0, key);
  }
  return seen == 0 ? told : 0;
}

KERNTAP_DUMP_INLINE void kerntap_dump_finish(kerntap_dump_call* call, constant char* label,
                                             constant char* file KERNTAP_DUMP_ARG) {
  if (kerntap_launch == 0) {
    return;
  }
  const kerntap_dump_mistake mistake = call->mistake; /* The call's own address must not escape. */
  volatile global uint* told =
      mistake.subject != KERNTAP_DUMP_SOUND ? kerntap_dump_claim(call, label, kerntap_control) : 0;
  if (told != 0) {
    const kerntap_dump_request request = kerntap_dump_complaint();
    call->header = kerntap_dump_describe(&request, &call->caller);
    call->own = (private const uchar*)&mistake;
    call->has_values = 1;
  }
  if (call->has_values && !kerntap_dump_record(call, label, file KERNTAP_DUMP_PASS) && told != 0) {
    atomic_xchg(told, 0); /* A later call may find room. */
  }
}

#define KERNTAP_DUMP_FINISH(label, code) \
  kerntap_dump_finish(&kerntap_call, label, __FILE__ KERNTAP_DUMP_PASS);
