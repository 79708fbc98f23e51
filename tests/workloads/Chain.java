// Calls that do next to nothing, so that most samples fall in prologues, epilogues, stubs and adapters.
// Right answer: every stack is a start of main>run>step1>...>step6, whichever of them are compiled.
public class Chain {
    interface Step {
        long step4(long x, long y);
    }

    static class A implements Step {
        public long step4(long x, long y) { return step5(x, y, 1, 2, 3, 4, 5, 6) + 1; }
    }

    static class B implements Step {
        public long step4(long x, long y) { return step5(y, x, 1, 2, 3, 4, 5, 6) + 2; }
    }

    static class C implements Step {
        public long step4(long x, long y) { return step5(x, x, 1, 2, 3, 4, 5, 6) + 3; }
    }

    static final Step[] steps = {new A(), new B(), new C(), new A()};
    static final long[] from = new long[64], to = new long[64];
    static long sum;

    static long step6(long x) {
        System.arraycopy(from, 0, to, 0, (int) x & 63);
        return x + 1;
    }

    static long step5(long a, long b, long c, long d, long e, long f, long g, long h) {
        return step6(a + b + c + d + e + f + g + h) + a;
    }

    static long step3(long x) { return steps[(int) x & 3].step4(x, 7) + x; }

    static synchronized long step2(long x) {
        long a = x + 1, b = x + 2, c = x + 3;
        return step3(a) + b + c;
    }

    static long step1(long x) { return step2(x) + 1; }

    static void run() {
        for (int i = 0; i < 10000; i++) sum += step1(i);
    }

    public static void main(String[] arguments) {
        // A round that was preempted counts for little, so that a busy machine gives enough samples too.
        long fastest = Integer.MAX_VALUE;
        for (long left = 4000000 * Long.parseLong(arguments[0]); left > 0;) {
            long start = System.nanoTime();
            run();
            long took = System.nanoTime() - start;
            if (took < fastest) fastest = took;
            left -= took < 2 * fastest ? took : 2 * fastest;
        }
    }
}
