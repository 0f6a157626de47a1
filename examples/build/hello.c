#include <stdio.h>

int main(void) {
    return puts("Hello from an untrusted build") == EOF;
}
