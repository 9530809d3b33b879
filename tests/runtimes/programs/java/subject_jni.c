/* Subject.throughC: it faults a page in, and calls back into Java. */
#include <jni.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

__attribute__((noinline)) static void touch_page(void)
{
    static volatile char page[4096] __attribute__((aligned(4096)));
    madvise((void *)page, sizeof page, MADV_DONTNEED);
    page[0] = 1;
}

JNIEXPORT jlong JNICALL Java_Subject_throughC(JNIEnv *env, jclass subject, jlong value)
{
    static jmethodID called_back;
    if (!called_back)
        called_back = (*env)->GetStaticMethodID(env, subject, "calledBack", "(J)J");
    if (value % 4 == 0)
        touch_page();
    return (*env)->CallStaticLongMethod(env, subject, called_back, value) + 1;
}

/* An entry of the JVM's table of fields. */
extern struct {
    const char *type, *field, *field_type;
    int is_static;
    long offset;
    int *address;
} *gHotSpotVMStructs;

/* Makes the JVM claim the version in $CLAIMED_VERSION. */
JNIEXPORT jint JNICALL JNI_OnLoad(__attribute__((unused)) JavaVM *vm, __attribute__((unused)) void *reserved)
{
    const char *version = getenv("CLAIMED_VERSION");
    for (int i = 0; version && gHotSpotVMStructs[i].type; i++) {
        if (strcmp(gHotSpotVMStructs[i].field, "_vm_major_version") == 0)
            *gHotSpotVMStructs[i].address = (int)strtol(version, NULL, 10);
    }
    return JNI_VERSION_10;
}
