// A plugin for qemu-aarch64 (QEMU 6.1 to 8.2) that counts instructions by stage and by function.
//
// Each argument STAGE=TEXT makes a thread enter STAGE whenever it runs a function whose symbol holds TEXT. It stays
// there until the next such function, and starts in the first stage named. At exit a line is logged for each stage and
// block of code: the stage, the instructions run, how many of those were NEON and scalar floating-point arithmetic,
// and the symbol.

#include <inttypes.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Debian ships no header for the plugin interface.
int qemu_plugin_version = 1;
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t plugin, void (*translated)(uint64_t, void *));
void qemu_plugin_register_vcpu_tb_exec_cb(void *code, void (*run)(unsigned, void *), int flags, void *data);
void qemu_plugin_register_atexit_cb(uint64_t plugin, void (*exiting)(uint64_t, void *), void *data);
size_t qemu_plugin_tb_n_insns(const void *code);
void *qemu_plugin_tb_get_insn(const void *code, size_t index);
const void *qemu_plugin_insn_data(const void *instruction);
const char *qemu_plugin_insn_symbol(const void *instruction);
void qemu_plugin_outs(const char *text);

enum { MAX_MARKERS = 16, NO_STAGE = -1 };
// Bits 25 to 28 of an A64 instruction give its group.
enum { NEON_GROUP = 0x7, SCALAR_FLOAT_GROUP = 0xf };

struct block {
    struct block *older;
    const char *symbol;
    int enters;
    uint64_t length, neon, scalar_float, runs[MAX_MARKERS];
};

static struct { const char *stage, *text; } markers[MAX_MARKERS];
static int marker_count;
static struct block *newest;
static _Thread_local int stage;

static void run(unsigned, void *data) {
    struct block *block = data;
    if (block->enters != NO_STAGE) stage = block->enters;
    block->runs[stage]++;
}

// qemu translates one block at a time, under a lock.
static void translated(uint64_t, void *code) {
    struct block *block = calloc(1, sizeof *block);
    if (!block) abort();
    const char *symbol = qemu_plugin_insn_symbol(qemu_plugin_tb_get_insn(code, 0));
    *block = (struct block){newest, symbol ? symbol : "libc", NO_STAGE, .length = qemu_plugin_tb_n_insns(code)};
    newest = block;
    for (int n = 0; n < marker_count; n++)
        if (strstr(block->symbol, markers[n].text)) block->enters = n;
    for (size_t n = 0; n < block->length; n++) {
        uint32_t word;
        memcpy(&word, qemu_plugin_insn_data(qemu_plugin_tb_get_insn(code, n)), sizeof word);
        block->neon += (word >> 25 & 0xf) == NEON_GROUP;
        block->scalar_float += (word >> 25 & 0xf) == SCALAR_FLOAT_GROUP;
    }
    qemu_plugin_register_vcpu_tb_exec_cb(code, run, 0, block);
}

static void exiting(uint64_t, void *) {
    for (const struct block *block = newest; block; block = block->older)
        for (int n = 0; n < marker_count; n++) {
            uint64_t runs = block->runs[n];
            if (runs == 0) continue;
            char line[1024];
            snprintf(line, sizeof line, "%s\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\t%.900s\n", markers[n].stage,
                     runs * block->length, runs * block->neon, runs * block->scalar_float, block->symbol);
            qemu_plugin_outs(line);
        }
}

int qemu_plugin_install(uint64_t plugin, const void *, int argc, char **argv) {
    if (argc > MAX_MARKERS) return 1;
    for (; marker_count < argc; marker_count++) {
        markers[marker_count].stage = strtok(strdup(argv[marker_count]), "=");
        if (!(markers[marker_count].text = strtok(NULL, ""))) return 1;
    }
    qemu_plugin_register_vcpu_tb_trans_cb(plugin, translated);
    qemu_plugin_register_atexit_cb(plugin, exiting, NULL);
    return 0;
}
