LIBOP_OBJECTS := $(call batch_objects,libop/*/*.cpp)
BATCH_OBJECTS += $(LIBOP_OBJECTS)
BATCH_ARCHIVES += libop/libop.a
EXTRA_DIST += $(call files,libop/*/*.cpp libop/*/*.h)
LIBOP = libop/libop.a $(DW_LIBS) $(ELF_LIBS) $(FMT_LIBS) $(LZMA_LIBS) $(NETTLE_LIBS) $(ZLIB_LIBS) $(ZSTD_LIBS) \
	-lboost_filesystem -ldl -liberty

libop/libop.a: $(LIBOP_OBJECTS)
