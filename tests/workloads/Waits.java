// Right answer: takeNap sleeps for the given milliseconds, and awaitLatch waits as long for openLatch.
// With a second argument, it first says "ready" and waits for a line.
import java.util.concurrent.CountDownLatch;

public class Waits {
    static final CountDownLatch latch = new CountDownLatch(1);

    static void takeNap(long milliseconds) {
        try {
            Thread.sleep(milliseconds);
        } catch (InterruptedException error) {
            throw new IllegalStateException(error);
        }
    }

    static void openLatch() { latch.countDown(); }

    static void awaitLatch() throws InterruptedException { latch.await(); }

    public static void main(String[] arguments) throws Exception {
        if (arguments.length > 1) {
            System.out.println("ready");
            System.in.read();
        }
        new Thread(() -> {
            takeNap(Long.parseLong(arguments[0]));
            openLatch();
        }).start();
        awaitLatch();
        Thread.sleep(100);
    }
}
