/* Subject.throughC: it faults a page in, and calls back into Java. */
#include <jni.h>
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
