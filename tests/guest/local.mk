EXTRA_DIST += \
	tests/guest/__init__.py \
	tests/guest/conftest.py \
	tests/guest/helper_module/.clang-format \
	tests/guest/helper_module/Kbuild \
	tests/guest/helper_module/helper.c \
	tests/guest/programs/client.h \
	tests/guest/programs/known_state.c \
	tests/guest/programs/misuse.c \
	tests/guest/programs/recorder.c \
	tests/guest/programs/tsc_rate.c \
	tests/guest/programs/use_hpet.c \
	tests/guest/support/__init__.py \
	tests/guest/support/device.py \
	tests/guest/support/guests.py \
	tests/guest/support/init \
	tests/guest/support/initramfs.py \
	tests/guest/support/kernel.py \
	tests/guest/support/machine.py \
	tests/guest/support/shell.py \
	tests/guest/test_drivers.py \
	tests/guest/test_harness.py \
	tests/guest/test_hpet.py \
	tests/guest/test_loading.py \
	tests/guest/test_recording.py \
	tests/guest/test_records.py \
	tests/guest/test_robustness.py \
	tests/guest/test_stacks.py
