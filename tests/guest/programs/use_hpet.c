// Takes a comparator through the kernel's /dev/hpet, and succeeds once it has had five interrupts.
#include "client.h"
#include "tests/workloads/burn.h"

#include <linux/hpet.h>

int main(void) {
    const int hpet = MUST(open("/dev/hpet", O_RDONLY));
    MUST(ioctl(hpet, HPET_IRQFREQ, 50));
    MUST(ioctl(hpet, HPET_EPI, 0));
    MUST(ioctl(hpet, HPET_IE_ON, 0));
    wait_if_asked();
    alarm(60);
    for (int i = 0; i < 5; i++) {
        unsigned long interrupts = 0;
        MUST(read(hpet, &interrupts, sizeof interrupts));
    }
    return 0;
}
