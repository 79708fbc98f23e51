/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Reads a thread's Python frames at the instant of a sample. BPF and the module share this. Each first
 * defines opkin_read_user(), as for opkin_stack_pages.h, and opkin_send_code(task, record, size). Both return
 * 0 on success.
 *
 * It is a state machine, since BPF can afford only one loop: start it, and step it until it says to stop.
 */
#ifndef OPKIN_PYTHON_WALK_H
#define OPKIN_PYTHON_WALK_H

#include "opkin_python.h"

#define OPKIN_MAX_PYTHON_STEPS 8192
#define OPKIN_MAX_THREAD_STATE_SIZE 512
#define OPKIN_MAX_DESCRIPTIONS 256 /* For one sample. */
#define OPKIN_FRAME_OWNED_BY_C 3
#define OPKIN_HASHED_STRING_BYTES 144

#ifdef OPKIN_ARM64
#define OPKIN_MAX_PTHREAD_OFFSET 4096
#else
#define OPKIN_MAX_PTHREAD_OFFSET 0
#endif

struct opkin_python_walk {
	__u64 process; /* Differs between any two. */
	__u64 thread_pointer;
	__u64 interpreter; /* This and the next three: the next to be read, or 0. */
	__u64 thread;
	__u64 cframe;
	__u64 frame;
	__u64 own_thread;
	__u64 group_end; /* The first frame of the next CFrame. */
	__u64 hashed_file;
	__u64 file_hash;
	__u32 descriptions;
	__u8 has_one_interpreter;
	__u8 is_remembered_thread;
	__u8 has_frames;
	__u8 is_done;
	__u8 object[256 + 8]; /* So that any offset in an opkin_python is within it. */
	struct opkin_python_stack stack;
	struct opkin_python_code code;
};

struct opkin_python_reader {
	struct task_struct *task; /* Null for the current one. */
	const struct opkin_python *python;
	struct opkin_python_memo *memo;
	struct opkin_python_walk *walk;
};

/* BPF would split an access to a packed struct into bytes. */
struct opkin_unaligned {
	__u64 word;
#ifdef __bpf__
};
#else
} __attribute__((packed, may_alias));
#endif

static __always_inline __u64 opkin_mix(__u64 hash, __u64 value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 32;
}

/* These three return 0 if they cannot read it. */
static __always_inline int opkin_load(const struct opkin_python_reader *reader, __u64 address, __u8 size)
{
	return address && !opkin_read_user(reader, reader->walk->object, address, size);
}

static __always_inline __u64 opkin_word_at(const struct opkin_python_reader *reader, __u64 address)
{
	__u64 word;

	return opkin_read_user(reader, &word, address, sizeof(word)) ? 0 : word;
}

/* Of the object that was loaded last. */
static __always_inline __u64 opkin_member(const struct opkin_python_reader *reader, __u8 offset)
{
	return ((struct opkin_unaligned *)(reader->walk->object + offset))->word;
}

/* For a string whose header is loaded. Returns the offset of its characters. */
static __always_inline __u8 opkin_measure_string(const struct opkin_python_reader *reader,
						 struct opkin_python_string *string)
{
	const struct opkin_python *python = reader->python;
	__u32 state = (__u32)opkin_member(reader, python->string_state) >> python->string_state_shift % 32;

	string->width = state & 7;
	string->size = state & 8 ? opkin_member(reader, python->string_length) * string->width : 0;
	return state & 16 ? python->string_ascii_data : python->string_compact_data;
}

/* Of a long one, only the end. */
static __always_inline __u64 opkin_hash_string(const struct opkin_python_reader *reader, __u64 address)
{
	struct opkin_python_walk *walk = reader->walk;
	struct opkin_python_string string;
	__u64 start, end, hash;

	if (!opkin_load(reader, address, OPKIN_HASHED_STRING_BYTES))
		return 0;
	start = opkin_measure_string(reader, &string);
	end = start + string.size;
	if (end > OPKIN_HASHED_STRING_BYTES) {
		if (!opkin_load(reader, address + end - 96, 96))
			return 0;
		start = 0;
		end = 96;
	}
	((struct opkin_unaligned *)(walk->object + (__u8)end))->word = 0;
	hash = string.size;
	for (int i = 0; i < 12 && start < end; i++, start += 8)
		hash = opkin_mix(hash, opkin_member(reader, start));
	return hash;
}

static __always_inline void opkin_copy_string(const struct opkin_python_reader *reader, __u64 address,
					      struct opkin_python_string *string, char *to, __u64 room)
{
	__u64 size;

	string->size = string->width = 0;
	if (!opkin_load(reader, address, reader->python->string_ascii_data))
		return;
	address += opkin_measure_string(reader, string);
	size = *(volatile __u32 *)&string->size;
	if (opkin_read_user(reader, to, address, size < room ? size : room))
		string->size = string->width = 0;
}

struct opkin_code_members {
	__u64 name;
	__u64 file;
	__u64 lines;
	__s32 first_line;
};

/* Returns whether it need not be sent again. */
static __always_inline int opkin_describe_code(const struct opkin_python_reader *reader, __u64 id,
					       const struct opkin_code_members *members)
{
	struct opkin_python_code *code = &reader->walk->code;
	__u64 size = opkin_word_at(reader, members->lines + reader->python->object_size);
	int failed;

	code->id = id;
	code->first_line = members->first_line;
	opkin_copy_string(reader, members->name, &code->name_string, code->name, sizeof(code->name));
	opkin_copy_string(reader, members->file, &code->file_string, code->file, sizeof(code->file));
	if (size > sizeof(code->lines))
		size = sizeof(code->lines);
	failed = opkin_read_user(reader, code->lines, members->lines + reader->python->bytes_data, size) != 0;
	code->lines_size = failed ? 0 : size;
	if (opkin_send_code(reader->task, code, sizeof(*code) - sizeof(code->lines) + size)) {
		reader->walk->descriptions = OPKIN_MAX_DESCRIPTIONS; /* The ring has no room. */
		return 0;
	}
	return !failed && code->name_string.width && code->file_string.width;
}

/*
 * For a code object that is loaded. Another may soon have its address, and those of its names too. Before
 * 3.12, only the names' characters tell the two apart.
 */
static __always_inline __u64 opkin_identify_code(const struct opkin_python_reader *reader, __u64 address)
{
	const struct opkin_python *python = reader->python;
	struct opkin_python_walk *walk = reader->walk;
	struct opkin_code_members members = {
		.name = opkin_member(reader, python->code_name),
		.file = opkin_member(reader, python->code_file),
		.lines = opkin_member(reader, python->code_lines),
		.first_line = (__s32)opkin_member(reader, python->code_first_line),
	};
	__u64 id = opkin_mix(opkin_mix(walk->process, address), members.name);
	__u64 *slots;

	id = opkin_mix(opkin_mix(opkin_mix(id, members.file), members.lines), members.first_line);
	id = opkin_mix(id, opkin_member(reader, python->object_size));
	if (python->code_version) {
		id = opkin_mix(id, (__u32)opkin_member(reader, python->code_version));
	} else {
		if (walk->hashed_file != members.file)
			walk->file_hash = opkin_hash_string(reader, members.file);
		walk->hashed_file = members.file;
		id = opkin_mix(opkin_mix(id, walk->file_hash), opkin_hash_string(reader, members.name));
		/* Every module starts at line 1, so one that is compiled again may differ only in its lines.
		 */
		if (members.first_line == 1 && opkin_load(reader, members.lines + python->object_size, 24))
			id = opkin_mix(opkin_mix(id, opkin_member(reader, 0)), opkin_member(reader, 16));
	}
	slots = reader->memo->sent_code + (id & (OPKIN_SENT_CODE_SLOTS - 2));
	if (slots[0] != id && slots[1] != id && walk->descriptions++ < OPKIN_MAX_DESCRIPTIONS &&
	    opkin_describe_code(reader, id, &members)) {
		slots[1] = slots[0];
		slots[0] = id;
	}
	return id;
}

static __always_inline void opkin_add_frame(struct opkin_python_walk *walk, __u64 value, __s32 instruction,
					    __u32 is_anchor)
{
	__u64 count = *(volatile __u32 *)&walk->stack.count;

	if (count < OPKIN_MAX_PYTHON_FRAMES) {
		walk->stack.frames[count] = (struct opkin_python_frame){ value, instruction, is_anchor };
		walk->stack.count = count + 1;
	} else {
		walk->stack.flags |= OPKIN_PYTHON_CUT;
		walk->is_done = 1;
	}
}

static __always_inline __u64 *opkin_remembered_thread(const struct opkin_python_reader *reader)
{
	return reader->memo->thread_states +
	       opkin_mix(reader->walk->process, reader->walk->thread_pointer) % OPKIN_THREAD_STATE_SLOTS;
}

static __always_inline void opkin_note_bad_frame(const struct opkin_python_reader *reader)
{
	struct opkin_python_walk *walk = reader->walk;
	int has_groups = reader->python->anchors == OPKIN_CFRAME_BEFORE_GROUP;

	if (has_groups && walk->stack.count == 1) {
		/* The evaluator links its CFrame a few instructions before it fills it in. */
		walk->frame = walk->group_end;
	} else if (has_groups && reader->python->frame_owner && walk->stack.count == 2 && !walk->frame) {
		/* In 3.12, a generator may drop its link before it yields. The other groups are whole. */
		opkin_add_frame(walk, 0, 0, 0);
		walk->frame = walk->group_end;
	} else {
		walk->stack.flags |= OPKIN_PYTHON_BROKEN;
		walk->is_done = 1;
		*opkin_remembered_thread(reader) = 0;
	}
}

/* Returns whether it is a frame, with a link that can be followed. */
static __always_inline int opkin_visit_frame(const struct opkin_python_reader *reader)
{
	const struct opkin_python *python = reader->python;
	struct opkin_python_walk *walk = reader->walk;
	__u64 frame = walk->frame, code, instruction, bytecode, copy;

	if (!opkin_load(reader, frame, python->frame_bytes))
		return 0;
	walk->frame = opkin_member(reader, python->frame_previous);
	if (python->frame_owner && walk->object[python->frame_owner] >= OPKIN_FRAME_OWNED_BY_C) {
		if (python->anchors == OPKIN_ENTRY_FRAME_AFTER_GROUP)
			opkin_add_frame(walk, frame, 0, 1);
		else /* It ends its group, and may not have its link yet. */
			walk->frame = walk->group_end;
		return 1;
	}
	code = opkin_member(reader, python->frame_code) & ~3ULL; /* Without its tag. */
	instruction = opkin_member(reader, python->frame_instruction);
	copy = python->frame_copy_index ? (__u32)opkin_member(reader, python->frame_copy_index) : 0;
	if (!opkin_load(reader, code, python->code_bytes) ||
	    opkin_member(reader, python->object_type) != python->code_type)
		return 0;
	if (python->code_bytecode) {
		bytecode =
			copy ? opkin_word_at(reader, opkin_member(reader, python->code_copies) + 8 + 8 * copy)
			     : code + python->code_bytecode;
		instruction = (instruction - bytecode) >> 1;
	}
	opkin_add_frame(walk, opkin_identify_code(reader, code), instruction, 0);
	walk->has_frames = 1;
	/* From 3.12, only an entry frame can be the outermost. */
	return walk->frame || !python->frame_owner;
}

static __always_inline void opkin_visit_cframe(const struct opkin_python_reader *reader)
{
	const struct opkin_python *python = reader->python;
	struct opkin_python_walk *walk = reader->walk;
	__u64 cframe = walk->cframe;

	/* The last is part of the thread's state, and in 3.10 its link is not even set. */
	walk->cframe = cframe - walk->own_thread > OPKIN_MAX_THREAD_STATE_SIZE &&
				       opkin_load(reader, cframe, python->cframe_previous + 8)
			       ? opkin_member(reader, python->cframe_previous)
			       : 0;
	if (!walk->cframe)
		return;
	opkin_add_frame(walk, cframe, 0, 1);
	if (python->anchors == OPKIN_CFRAME_BEFORE_GROUP) {
		walk->frame = opkin_member(reader, python->cframe_frame);
		walk->group_end = opkin_word_at(reader, walk->cframe + python->cframe_frame);
	}
}

/* A thread's id is its pthread_t. That is the thread pointer, or on arm64 the struct that ends there. */
static __always_inline void opkin_visit_thread(const struct opkin_python_reader *reader)
{
	const struct opkin_python *python = reader->python;
	struct opkin_python_walk *walk = reader->walk;
	__u64 thread = walk->thread;
	int is_loaded = opkin_load(reader, thread, python->thread_bytes);

	walk->thread =
		is_loaded && !walk->is_remembered_thread ? opkin_member(reader, python->thread_next) : 0;
	walk->is_remembered_thread = 0;
	if (!is_loaded ||
	    walk->thread_pointer - opkin_member(reader, python->thread_id) > OPKIN_MAX_PTHREAD_OFFSET)
		return;
	*opkin_remembered_thread(reader) = walk->own_thread = thread;
	walk->frame = python->thread_frame ? opkin_member(reader, python->thread_frame) : 0;
	walk->cframe = python->thread_cframe ? opkin_member(reader, python->thread_cframe) : 0;
	walk->group_end = 0;
}

static __always_inline void opkin_start_python_walk(const struct opkin_python_reader *reader, __u64 process,
						    __u64 thread_pointer)
{
	struct opkin_python_walk *walk = reader->walk;

	__builtin_memset(walk, 0, __builtin_offsetof(struct opkin_python_walk, object));
	walk->stack.count = walk->stack.flags = 0;
	walk->process = process;
	walk->thread_pointer = thread_pointer;
	walk->interpreter = opkin_word_at(reader, reader->python->first_interpreter);
	/* A thread has a state in each interpreter that it has entered. */
	if (walk->interpreter &&
	    !opkin_word_at(reader, walk->interpreter + reader->python->interpreter_next)) {
		walk->has_one_interpreter = 1;
		walk->thread = *opkin_remembered_thread(reader);
		walk->is_remembered_thread = walk->thread != 0;
	}
}

/* Returns whether to stop. */
static __always_inline int opkin_step_python_walk(const struct opkin_python_reader *reader)
{
	const struct opkin_python *python = reader->python;
	struct opkin_python_walk *walk = reader->walk;
	int is_in_group = walk->frame != walk->group_end;

	if (walk->cframe &&
	    (!is_in_group || (python->anchors == OPKIN_CFRAME_FOR_EACH_FRAME && walk->stack.count % 2))) {
		opkin_visit_cframe(reader);
	} else if (is_in_group) {
		if (!opkin_visit_frame(reader))
			opkin_note_bad_frame(reader);
	} else if ((walk->has_frames && walk->has_one_interpreter) || (!walk->thread && !walk->interpreter)) {
		walk->is_done = 1;
	} else if (walk->thread) {
		opkin_visit_thread(reader);
	} else {
		walk->thread = opkin_word_at(reader, walk->interpreter + python->interpreter_threads);
		walk->interpreter = opkin_word_at(reader, walk->interpreter + python->interpreter_next);
	}
	return walk->is_done;
}

/* The bytes of `walk->stack` to send, or 0. */
static __always_inline __u64 opkin_end_python_walk(struct opkin_python_walk *walk)
{
	__u64 count = *(volatile __u32 *)&walk->stack.count;

	if (!walk->is_done)
		walk->stack.flags |= OPKIN_PYTHON_BROKEN;
	if (!walk->has_frames || count > OPKIN_MAX_PYTHON_FRAMES)
		return 0;
	return __builtin_offsetof(struct opkin_python_stack, frames) +
	       count * sizeof(struct opkin_python_frame);
}

#endif
