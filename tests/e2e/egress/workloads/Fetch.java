import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;

/** Prints each URL twice: once by each of the JDK's clients. */
public class Fetch {
    public static void main(String[] urls) throws Exception {
        for (String url : urls) {
            URI uri = URI.create(url);
            System.out.print(new String(uri.toURL().openStream().readAllBytes()));
            HttpRequest request = HttpRequest.newBuilder(uri).build();
            System.out.print(HttpClient.newHttpClient().send(request, HttpResponse.BodyHandlers.ofString()).body());
        }
    }
}
