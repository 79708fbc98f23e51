// Defines class after class with the same code, so that each takes the addresses of an earlier one.
// Right answer: PluginN.accept calls marker(N mod 3), and no other.
// Arguments: the milliseconds in all, those for each class, and "unload" or "keep".
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.function.IntConsumer;

public class Plugins {
    static long sum;

    public static void marker0() { for (int i = 0; i < 300; i++) sum = sum * 31 + i; }
    public static void marker1() { for (int i = 0; i < 300; i++) sum = sum * 33 + i; }
    public static void marker2() { for (int i = 0; i < 300; i++) sum = sum * 35 + i; }

    static class Loader extends ClassLoader {
        Class<?> define(byte[] bytes) { return defineClass(null, bytes, 0, bytes.length); }
    }

    public static void main(String[] arguments) throws Exception {
        String template = new String(Plugins.class.getResourceAsStream("Plugin00000.class").readAllBytes(),
                                     StandardCharsets.ISO_8859_1);
        var kept = new ArrayList<Object>();
        long end = System.nanoTime() + 1000000 * Long.parseLong(arguments[0]);
        // On a busy machine, waiting for the compiler could take all of that time.
        double least = Double.parseDouble(arguments[0]) / Double.parseDouble(arguments[1]) / 4;
        for (int number = 10000; System.nanoTime() < end || number < 10000 + least; number++) {
            String name = "Plugin".concat(Integer.toString(number));  // With +, it would need method handles.
            byte[] bytes = template.replace("Plugin00000", name).getBytes(StandardCharsets.ISO_8859_1);
            var constructor = new Loader().define(bytes).getDeclaredConstructor();
            constructor.setAccessible(true);
            use((IntConsumer) constructor.newInstance(), number % 3, Double.parseDouble(arguments[1]));
            if (arguments[2].equals("keep")) {
                kept.add(constructor);
            } else {
                constructor = null;
                System.gc();
            }
        }
    }

    static void use(IntConsumer plugin, int marker, double milliseconds) {
        for (long end = System.nanoTime() + (long) (1e6 * milliseconds); System.nanoTime() < end;) {
            for (int i = 0; i < 20; i++) plugin.accept(marker);
        }
    }
}

class Plugin00000 implements IntConsumer {
    public void accept(int marker) {
        if (marker == 0) Plugins.marker0();
        else if (marker == 1) Plugins.marker1();
        else Plugins.marker2();
    }
}
