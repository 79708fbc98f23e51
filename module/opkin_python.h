/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the daemon tells BPF and the module of a CPython process, and what they report of its frames. */
#ifndef OPKIN_PYTHON_H
#define OPKIN_PYTHON_H

#include "opkin_records.h"

#define OPKIN_MAX_PYTHONS 4096

/* Tells one run of a program from others. A fork keeps it, and an exec changes it. */
#define OPKIN_PROGRAM_KEY(start_stack, end_code) ((start_stack) * 0x9e3779b97f4a7c15ULL + (end_code))

/*
 * Each call of the evaluator leaves an object on the C stack, its anchor. So the anchor's address says which
 * native frame is running a group of Python frames.
 */
enum opkin_python_anchors {
	OPKIN_CFRAME_FOR_EACH_FRAME, /* 3.10. Frames and anchors are two separate lists. */
	OPKIN_CFRAME_BEFORE_GROUP,   /* 3.11 and 3.12. */
	OPKIN_ENTRY_FRAME_AFTER_GROUP,
};

/* Where a process has its interpreter's state. Most members are offsets in CPython's structs, or 0. */
struct opkin_python {
	__u64 first_interpreter; /* The address of the pointer to it. */
	__u64 code_type;	 /* The address of PyCode_Type. */
	__u32 interpreter_next;
	__u32 interpreter_threads;
	__u8 anchors;
	__u8 object_type;
	__u8 object_size;

	__u8 thread_bytes; /* This and its like: how much to read. */
	__u8 thread_next;
	__u8 thread_id;
	__u8 thread_frame;
	__u8 thread_cframe;
	__u8 cframe_previous;
	__u8 cframe_frame;

	__u8 frame_bytes;
	__u8 frame_previous;
	__u8 frame_code;
	__u8 frame_instruction;
	__u8 frame_owner;
	__u8 frame_copy_index; /* In a free-threaded build, each thread has a copy of the bytecode. */

	__u8 code_bytes;
	__u8 code_name;
	__u8 code_file;
	__u8 code_first_line;
	__u8 code_lines;
	__u8 code_version;
	__u8 code_copies;
	__u8 code_bytecode;

	__u8 bytes_data;
	__u8 string_length;
	__u8 string_state;
	__u8 string_state_shift; /* To its bits for kind, compact and ascii. */
	__u8 string_ascii_data;
	__u8 string_compact_data;
	__u8 reserved[2];
};

#define OPKIN_MAX_PYTHON_FRAMES 1024
#define OPKIN_PYTHON_CUT 1U    /* There are more frames. */
#define OPKIN_PYTHON_BROKEN 2U /* One could not be read. */

struct opkin_python_frame {
	__u64 value;	   /* The id of an opkin_python_code, or an anchor's address. */
	__s32 instruction; /* Its index. Negative if the frame has not started. */
	__u32 is_anchor;
};

/* Innermost first. Only `count` frames are sent. */
struct opkin_python_stack {
	__u32 count;
	__u32 flags;
	struct opkin_python_frame frames[OPKIN_MAX_PYTHON_FRAMES];
};

struct opkin_python_string {
	__u32 size;  /* In bytes, of which only those that fit are sent. */
	__u32 width; /* Of a character: 1, 2 or 4. 0 if it could not be read. */
};

/* OPKIN_RECORD_PYTHON_CODE: sent before a code object's first sample, as its process may soon be gone. */
struct opkin_python_code {
	struct opkin_header header;
	__u64 id;
	__u32 user; /* Who chose these names. */
	__u32 reserved;
	__s32 first_line;
	__u32 lines_size; /* The record ends after so much of `lines`. */
	struct opkin_python_string name_string;
	struct opkin_python_string file_string;
	char name[512];
	char file[2048];
	char lines[16384];
};

#define OPKIN_SENT_CODE_SLOTS 32768
#define OPKIN_THREAD_STATE_SLOTS 8192

/* Shared by all CPUs without a lock, as a lost update only repeats some work. The daemon may zero it. */
struct opkin_python_memo {
	__u64 sent_code[OPKIN_SENT_CODE_SLOTS];
	__u64 thread_states[OPKIN_THREAD_STATE_SLOTS];
};

#endif
