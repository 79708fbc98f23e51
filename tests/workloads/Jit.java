// Right answer: Jit.hotA 75% and Jit.hotB 25% of the two, by their Java names.
import java.lang.management.ManagementFactory;

public class Jit {
    static long hotA(int count) {
        long sum = 0;
        for (int i = 0; i < count; i++) sum = (sum * 31 + i) % 1000003;
        return sum;
    }

    static long hotB(int count) {
        long sum = 1;
        for (int i = 0; i < count; i++) sum = (sum * 31 + i) % 1000003;
        return sum;
    }

    public static void main(String[] arguments) {
        var threads = ManagementFactory.getThreadMXBean();
        long end = threads.getCurrentThreadCpuTime() + 1000000 * Long.parseLong(arguments[0]);
        long total = 0;
        while (threads.getCurrentThreadCpuTime() < end) {
            total += hotA(3000000) + hotB(1000000);
        }
        System.out.println(ProcessHandle.current().pid() + " " + total);
    }
}
