/* Stands in for Nsight Systems: attaches through NVIDIA's own NVTX definitions, and prints each range. */
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>

static int push(const char *name) { return printf("push %s\n", name); }
static int pop(void) { return printf("pop\n"); }
static nvtxRangeId_t start(const char *name) { return printf("start %s\n", name), 1ULL << 40; }
static void end(nvtxRangeId_t id) { printf("end %d\n", id == 1ULL << 40); }

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_export) {
    const NvtxExportTableCallbacks *callbacks = get_export(NVTX_ETID_CALLBACKS);
    const NvtxExportTableVersionInfo *version = get_export(NVTX_ETID_VERSIONINFO);
    NvtxFunctionTable table;
    unsigned int size;
    if (callbacks->struct_size != sizeof *callbacks || version->struct_size != sizeof *version) return 0;
    if (!callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE, &table, &size) || size < NVTX_CBID_CORE_SIZE - 1) return 0;
    *table[NVTX_CBID_CORE_RangePushA] = (NvtxFunctionPointer)push;
    *table[NVTX_CBID_CORE_RangePop] = (NvtxFunctionPointer)pop;
    *table[NVTX_CBID_CORE_RangeStartA] = (NvtxFunctionPointer)start;
    *table[NVTX_CBID_CORE_RangeEnd] = (NvtxFunctionPointer)end;
    return 1;
}
