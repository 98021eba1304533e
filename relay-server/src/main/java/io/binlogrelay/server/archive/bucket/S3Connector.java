package io.binlogrelay.server.archive.bucket;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.server.config.ArchiveConfig;
import io.binlogrelay.server.config.Credentials;
import java.net.URI;
import java.time.Duration;
import java.util.function.Supplier;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials;
import software.amazon.awssdk.auth.credentials.AwsCredentials;
import software.amazon.awssdk.auth.credentials.AwsCredentialsProvider;
import software.amazon.awssdk.auth.credentials.DefaultCredentialsProvider;
import software.amazon.awssdk.awscore.defaultsmode.DefaultsMode;
import software.amazon.awssdk.awscore.retry.AwsRetryStrategy;
import software.amazon.awssdk.core.checksums.RequestChecksumCalculation;
import software.amazon.awssdk.core.checksums.ResponseChecksumValidation;
import software.amazon.awssdk.core.exception.SdkException;
import software.amazon.awssdk.http.ExecutableHttpRequest;
import software.amazon.awssdk.http.HttpExecuteRequest;
import software.amazon.awssdk.http.SdkHttpClient;
import software.amazon.awssdk.http.apache5.Apache5HttpClient;
import software.amazon.awssdk.http.apache5.ProxyConfiguration;
import software.amazon.awssdk.profiles.ProfileFile;
import software.amazon.awssdk.regions.Region;
import software.amazon.awssdk.retries.api.BackoffStrategy;
import software.amazon.awssdk.retries.api.RetryStrategy;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.s3.S3ClientBuilder;

/** The SDK's client with its connections and credentials, set up for any S3-compatible server. Thread-safe. */
final class S3Connector implements AutoCloseable {
    private static final int MAX_ATTEMPTS = 3;
    /** More than there are call threads, so that none waits for a connection. */
    private static final int MAX_CONNECTIONS = 64;

    private static final Duration CONNECT_TIMEOUT = Duration.ofSeconds(5);
    /** Amazon closes a connection that has been idle for about 20 seconds. */
    private static final Duration MAX_IDLE = Duration.ofSeconds(15);

    private final Supplier<@Nullable Credentials> accessKey;
    private final SdkHttpClient http;
    private final S3Client client;
    private @Nullable AwsCredentialsProvider standardChain;

    /** @param currentCall the call that the asking thread works on */
    S3Connector(ArchiveConfig config, Supplier<@Nullable Credentials> accessKey, Supplier<S3Call> currentCall) {
        this.accessKey = accessKey;
        http = connections(config);
        try {
            client = builder(config)
                    .credentialsProvider(this::credentials)
                    .httpClient(new Watched(http, currentCall))
                    .build();
        } catch (RuntimeException e) {
            http.close();
            throw e;
        }
    }

    S3Client client() {
        return client;
    }

    @Override
    public void close() {
        http.close();
        client.close();
    }

    private static S3ClientBuilder builder(ArchiveConfig config) {
        S3ClientBuilder builder = S3Client.builder()
                .region(Region.of(config.region()))
                .defaultsMode(DefaultsMode.STANDARD)
                // Many servers lack the newer checksums and chunked signing. All check Content-MD5.
                .requestChecksumCalculation(RequestChecksumCalculation.WHEN_REQUIRED)
                .responseChecksumValidation(ResponseChecksumValidation.WHEN_REQUIRED)
                .serviceConfiguration(s3 -> s3.chunkedEncodingEnabled(false))
                // A profile may give credentials, but does not change where requests go.
                .overrideConfiguration(all -> all.retryStrategy(retries())
                        .defaultProfileFile(ProfileFile.aggregator().build()));
        URI endpoint = config.endpoint();
        return endpoint == null ? builder : builder.endpointOverride(endpoint).forcePathStyle(true);
    }

    /** These only get over a dropped connection or a stray error. Longer pauses are the caller's. */
    private static RetryStrategy retries() {
        BackoffStrategy quick = BackoffStrategy.exponentialDelay(Duration.ofMillis(50), Duration.ofMillis(200));
        return AwsRetryStrategy.standardRetryStrategy().toBuilder()
                .maxAttempts(MAX_ATTEMPTS)
                .backoffStrategy(quick)
                .throttlingBackoffStrategy(quick)
                .build();
    }

    private static SdkHttpClient connections(ArchiveConfig config) {
        Apache5HttpClient.Builder builder = Apache5HttpClient.builder()
                .maxConnections(MAX_CONNECTIONS)
                .connectionTimeout(CONNECT_TIMEOUT)
                // The waiting thread ends a stalled request before this.
                .socketTimeout(config.timeout().plusSeconds(1))
                .connectionMaxIdleTime(MAX_IDLE);
        if (config.isOnLoopback()) {
            builder.proxyConfiguration(ProxyConfiguration.builder()
                    .useEnvironmentVariableValues(false)
                    .useSystemPropertyValues(false)
                    .build());
        }
        if (config.isPlainHttp()) {
            // Spares the first call the start of TLS and the reading of every trusted certificate.
            builder.tlsSocketStrategy((socket, host, port, attachment, context) -> {
                throw new SSLException("the endpoint is plain HTTP");
            });
        }
        return builder.build();
    }

    private AwsCredentials credentials() {
        Credentials key = accessKey.get();
        if (key != null) {
            return AwsBasicCredentials.create(key.user(), key.password().reveal());
        }
        try {
            return standardChain().resolveCredentials();
        } catch (SdkException e) {
            throw new S3Failure(
                    "found no credentials in the environment, a profile or a role;"
                            + " set archive.access_key and archive.secret_key_file",
                    e);
        }
    }

    private synchronized AwsCredentialsProvider standardChain() {
        if (standardChain == null) {
            standardChain = DefaultCredentialsProvider.builder().build();
        }
        return requireNonNull(standardChain);
    }

    /** Tells the call of each attempt. The SDK's own timeouts would need threads, and cannot be set off at will. */
    private record Watched(SdkHttpClient http, Supplier<S3Call> currentCall) implements SdkHttpClient {
        @Override
        public ExecutableHttpRequest prepareRequest(HttpExecuteRequest request) {
            ExecutableHttpRequest prepared = http.prepareRequest(request);
            currentCall.get().attempt(prepared::abort);
            return prepared;
        }

        @Override
        public String clientName() {
            return http.clientName();
        }

        @Override
        public void close() {
            http.close();
        }
    }
}
