EXTRA_DIST += \
	tests/data/oprofile-session.tar.gz \
	tests/live/__init__.py \
	tests/live/conftest.py \
	tests/live/support/__init__.py \
	tests/live/support/browser.py \
	tests/live/support/cgroup.py \
	tests/live/support/counts.py \
	tests/live/support/daemon.py \
	tests/live/support/exports.py \
	tests/live/support/freezer.py \
	tests/live/support/oprofile.py \
	tests/live/support/recording.py \
	tests/live/support/report.py \
	tests/live/support/shell.py \
	tests/live/support/stacks.py \
	tests/live/support/terminal.py \
	tests/live/support/tree.py \
	tests/live/support/users.py \
	tests/live/support/workloads.py \
	tests/live/test_accounting.py \
	tests/live/test_archives.py \
	tests/live/test_attach.py \
	tests/live/test_bad_input.py \
	tests/live/test_command_lines.py \
	tests/live/test_comparing.py \
	tests/live/test_consumers.py \
	tests/live/test_daemon_upkeep.py \
	tests/live/test_debug_forms.py \
	tests/live/test_exports.py \
	tests/live/test_function_rows.py \
	tests/live/test_hardware_events.py \
	tests/live/test_html_page.py \
	tests/live/test_jit.py \
	tests/live/test_kept_images.py \
	tests/live/test_lossless.py \
	tests/live/test_manuals.py \
	tests/live/test_ocount.py \
	tests/live/test_opannotate.py \
	tests/live/test_opannotate_views.py \
	tests/live/test_opcontrol_actions.py \
	tests/live/test_opcontrol_scripts.py \
	tests/live/test_opcontrol_settings.py \
	tests/live/test_operf.py \
	tests/live/test_ophelp.py \
	tests/live/test_opreport.py \
	tests/live/test_oprofile_sessions.py \
	tests/live/test_output_safety.py \
	tests/live/test_oprofile_folders.py \
	tests/live/test_progress.py \
	tests/live/test_random_trees.py \
	tests/live/test_sampling.py \
	tests/live/test_sharing.py \
	tests/live/test_stack_options.py \
	tests/live/test_stack_reports.py \
	tests/live/test_symbols.py \
	tests/live/test_task_lives.py \
	tests/live/test_tasks.py \
	tests/live/test_tree_report.py \
	tests/live/test_unwinding.py \
	tests/live/test_vmlinux.py \
	tests/live/test_writing_as_root.py

check_PROGRAMS += tests/live/compare-unwinders
tests_live_compare_unwinders_SOURCES = tests/live/compare_unwinders.cpp
tests_live_compare_unwinders_LDADD = $(LIBDAEMON) $(LIBOP)
