#include <pthread.h>
#include <stdio.h>

static void *answer(void *place) {
    *(int *)place = 42;
    return NULL;
}

int main(void) {
    int value = 0;
    pthread_t thread;
    if (pthread_create(&thread, NULL, answer, &value) != 0 || pthread_join(thread, NULL) != 0) {
        return 1;
    }
    printf("%d\n", value);
}
