/* Optimizes each bitcode file with LLVM's libraries, compiles it, and prints a checksum of the object code. */
#include <llvm-c/BitReader.h>
#include <llvm-c/Core.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <stdio.h>

static const char TRIPLE[] = "x86_64-pc-linux-gnu";

int main(int argc, char **argv)
{
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
    LLVMTargetRef target = NULL;
    char *message = NULL;
    if (LLVMGetTargetFromTriple(TRIPLE, &target, &message))
        return 1;
    LLVMTargetMachineRef machine = LLVMCreateTargetMachine(target, TRIPLE, "x86-64", "", LLVMCodeGenLevelDefault,
                                                           LLVMRelocPIC, LLVMCodeModelSmall);
    unsigned sum = 0;
    for (int i = 1; i < argc; i++) {
        LLVMMemoryBufferRef input = NULL, object = NULL;
        LLVMModuleRef module = NULL;
        if (LLVMCreateMemoryBufferWithContentsOfFile(argv[i], &input, &message) || LLVMParseBitcode2(input, &module) ||
            LLVMRunPasses(module, "default<O2>", machine, LLVMCreatePassBuilderOptions()) ||
            LLVMTargetMachineEmitToMemoryBuffer(machine, module, LLVMObjectFile, &message, &object))
            return 1;
        const char *bytes = LLVMGetBufferStart(object);
        for (size_t at = 0, size = LLVMGetBufferSize(object); at < size; at++)
            sum = sum * 31 + (unsigned char)bytes[at];
        LLVMDisposeModule(module);
    }
    printf("%08x\n", sum);
    return 0;
}
