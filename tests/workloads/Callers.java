// Right answer: main>outer>light>leaf takes 1 unit, and main>outer>heavy>leaf 3.
import java.lang.management.ManagementFactory;

public class Callers {
    static long sum;
    static int size = 20000;

    static long leaf(long x) {
        for (int i = 0; i < size; i++) x = x * 31 + (x >>> 7);  // The hot line.
        return x;
    }

    static long light(long x) {
        return leaf(x) + 1;
    }

    static long heavy(long x) {
        return leaf(leaf(leaf(x))) + 1;
    }

    static void outer() {
        for (int i = 0; i < 50; i++) {
            size = 15000 + 200 * i;  // So that it cannot keep step with the samples.
            sum += light(sum) + heavy(sum);
        }
    }

    public static void main(String[] arguments) {
        var threads = ManagementFactory.getThreadMXBean();
        long end = threads.getCurrentThreadCpuTime() + 4000000 * Long.parseLong(arguments[0]);
        while (threads.getCurrentThreadCpuTime() < end) outer();
        System.out.println(ProcessHandle.current().pid());
    }
}
