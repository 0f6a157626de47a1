import java.nio.file.Files;
import java.util.stream.IntStream;

// Threads, a temporary file and a child process.
class Work {
    public static void main(String[] arguments) throws Exception {
        var file = Files.createTempFile("work", "");
        Files.writeString(file, IntStream.rangeClosed(1, 6).parallel().sum() * 2 + "\n");
        System.exit(new ProcessBuilder("cat", file.toString()).inheritIO().start().waitFor());
    }
}
