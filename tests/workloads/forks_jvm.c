// Loads a JVM's library, and starts the JVM only in a child, as a forking server does.
// Usage: forks_jvm LIBJVM CLASS-PATH CLASS ARGUMENT
#include <dlfcn.h>
#include <jni.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char** argv) {
    void* library = argc == 5 ? dlopen(argv[1], RTLD_NOW) : NULL;
    int status = 1;
    if (library == NULL || fork() != 0) {
        wait(&status);
        return status != 0;
    }
    char class_path[4096];
    snprintf(class_path, sizeof class_path, "-Djava.class.path=%s", argv[2]);
    JavaVMInitArgs arguments = {JNI_VERSION_1_8, 1, &(JavaVMOption){class_path}};
    JavaVM* vm;
    JNIEnv* env;
    jint (*create)(JavaVM**, JNIEnv**, void*) = dlsym(library, "JNI_CreateJavaVM");
    if (create(&vm, &env, &arguments) != JNI_OK) {
        return 1;
    }
    jclass class = (*env)->FindClass(env, argv[3]);
    jobjectArray words = (*env)->NewObjectArray(env, 1, (*env)->FindClass(env, "java/lang/String"),
                                                (*env)->NewStringUTF(env, argv[4]));
    (*env)->CallStaticVoidMethod(
        env, class, (*env)->GetStaticMethodID(env, class, "main", "([Ljava/lang/String;)V"), words);
    _exit((*env)->ExceptionCheck(env));
}
