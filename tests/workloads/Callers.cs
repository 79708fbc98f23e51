// Right answer: Light>Leaf takes 1 unit, and Heavy>Leaf 3. Then the library's sort takes 4.
using System;
using System.Diagnostics;
using System.Runtime.CompilerServices;

static class Callers {
    static long sum;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long Leaf(long x) {
        for (int i = 0; i < 200000; i++) x = x * 31 + (x >> 7);
        return x;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long Light(long x) => Leaf(x) + 1;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long Heavy(long x) => Leaf(Leaf(Leaf(x))) + 1;

    static void Main(string[] arguments) {
        double unit = double.Parse(arguments[0]);
        while (Process.GetCurrentProcess().TotalProcessorTime.TotalMilliseconds < 4 * unit) {
            for (int i = 0; i < 10; i++) sum += Light(sum) + Heavy(sum);
        }
        var random = new Random(1);
        var numbers = new int[100000];
        while (Process.GetCurrentProcess().TotalProcessorTime.TotalMilliseconds < 8 * unit) {
            for (int i = 0; i < numbers.Length; i++) numbers[i] = random.Next();
            Array.Sort(numbers);
        }
        Console.WriteLine(Environment.ProcessId);
    }
}
