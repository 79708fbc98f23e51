noinst_LIBRARIES += libop/libop.a
libop_libop_a_SOURCES =
LIBOP = libop/libop.a $(DW_LIBS) $(ELF_LIBS) $(FMT_LIBS) $(LZMA_LIBS) $(NETTLE_LIBS) $(ZLIB_LIBS) $(ZSTD_LIBS) \
	-lboost_filesystem -ldl -liberty

include libop/base/local.mk
include libop/elf/local.mk
include libop/events/local.mk
include libop/store/local.mk
include libop/symbols/local.mk
