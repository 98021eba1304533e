package io.binlogrelay.server.archive.bucket;

import io.binlogrelay.server.config.ArchiveConfig;
import io.binlogrelay.server.reason.Causes;
import java.io.IOException;
import java.net.ConnectException;
import java.net.NoRouteToHostException;
import java.net.SocketTimeoutException;
import java.net.UnknownHostException;
import java.security.cert.CertPathBuilderException;
import java.security.cert.CertPathValidatorException;
import java.security.cert.CertificateException;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLHandshakeException;
import javax.net.ssl.SSLPeerUnverifiedException;
import javax.xml.stream.XMLStreamException;
import org.apache.hc.client5.http.ClientProtocolException;
import org.jspecify.annotations.Nullable;
import software.amazon.awssdk.awscore.exception.AwsErrorDetails;
import software.amazon.awssdk.services.s3.model.S3Exception;

/**
 * Puts a failure of the SDK into words: the cause, then the next step. The same fault always gives the same text, so
 * that the log can fold repeats. Of a server's answer only the error code and the region are quoted, since the rest
 * may hold request ids and parts of the signature.
 */
final class S3Diagnosis {
    private static final Pattern WORD = Pattern.compile("[\\w.-]{1,64}");
    private static final Pattern EXPECTED_REGION = Pattern.compile("expecting '([\\w-]{1,64})'");
    private static final Pattern KMS_ACTION = Pattern.compile("kms:[A-Z][A-Za-z]{1,40}");

    private final ArchiveConfig config;
    private final String server;

    S3Diagnosis(ArchiveConfig config) {
        this.config = config;
        this.server = config.server();
    }

    String of(S3Operation operation, RuntimeException failure) {
        Causes causes = Causes.of(failure, S3Diagnosis::causeOf);
        for (Throwable cause : causes.all()) {
            if (cause instanceof S3Failure) {
                return String.valueOf(cause.getMessage());
            }
            if (cause instanceof S3Exception answer) {
                return ofCode(operation, answer);
            }
        }
        return ofConnection(causes);
    }

    String notS3() {
        return server + " does not answer as S3 does; check archive.endpoint and its port";
    }

    /** Empty if the answer has none that can be shown. */
    static String code(S3Exception answer) {
        return Optional.ofNullable(answer.awsErrorDetails())
                .map(AwsErrorDetails::errorCode)
                .filter(WORD.asMatchPredicate())
                .orElse("");
    }

    private String ofCode(S3Operation operation, S3Exception answer) {
        return switch (code(answer)) {
            case "InvalidAccessKeyId" -> "the server does not know the access key; correct archive.access_key";
            case "SignatureDoesNotMatch" -> "the secret does not belong to the access key; correct archive.secret_key";
            case "ExpiredToken", "InvalidToken", "TokenRefreshRequired" ->
                "the temporary credentials have expired or are not valid; renew them";
            case "RequestTimeTooSkewed" -> "this machine's clock is too far from the server's; set both by NTP";
            case "NoSuchBucket" -> "there is no bucket " + config.bucket() + "; create it, or correct archive.url";
            case "InvalidBucketName" -> "the server refuses the bucket's name; correct archive.url";
            case "AuthorizationHeaderMalformed",
                    "PermanentRedirect",
                    "IllegalLocationConstraintException",
                    "InvalidRegion" -> wrongRegion(answer);
            case "InvalidObjectState" ->
                "an object is in a storage class that cannot be read at once;"
                        + " restore it, and remove the lifecycle rule that moved it";
            case "BadDigest", "InvalidDigest", "XAmzContentSHA256Mismatch" ->
                "the bytes were changed on their way; check the network and any proxy before " + server;
            case "NoSuchUpload" ->
                "the server has ended the upload; a lifecycle rule must leave unfinished uploads for at least a day";
            default -> ofStatus(operation, answer);
        };
    }

    private String ofStatus(S3Operation operation, S3Exception answer) {
        int status = answer.statusCode();
        String code = code(answer);
        String shown = (status + " " + code).strip();
        if (region(answer).isPresent() && status != 403 && status < 500) {
            return wrongRegion(answer);
        }
        if (status == 403 && (code.isEmpty() || code.equals("AccessDenied"))) {
            return denied(operation, answer);
        }
        if (status == 429 || code.equals("SlowDown")) {
            return "the server is throttling requests (" + shown
                    + "); if this lasts, raise its limits or archive.interval";
        }
        if (status >= 500) {
            return "the server failed (" + shown + "); if this lasts, see its log or status page";
        }
        if (!code.isEmpty()) {
            return "the server refused the request (" + shown + "); see what its documentation says of that code";
        }
        return config.isPlainHttp() && status < 404
                ? server + " answers " + status
                        + ", and not as S3 does; check archive.endpoint, which may need https://"
                : server + " answers " + status + ", and not as S3 does; check archive.endpoint and its port";
    }

    private String denied(S3Operation operation, S3Exception answer) {
        Matcher kms = KMS_ACTION.matcher(message(answer));
        if (kms.find()) {
            return "access is denied; allow " + kms.group() + " on the bucket's KMS key";
        }
        return "access is denied; allow %s on arn:aws:s3:::%s%s"
                .formatted(
                        operation.action, config.bucket(), operation.isOnBucket() ? "" : "/" + config.prefix() + "*");
    }

    private String wrongRegion(S3Exception answer) {
        return "the bucket is not in the region " + config.region()
                + region(answer)
                        .map(right -> "; set archive.region = \"" + right + "\"")
                        .orElse("; correct archive.region");
    }

    /** The region that the server names, if it is another than the config's. */
    private Optional<String> region(S3Exception answer) {
        return Optional.ofNullable(answer.awsErrorDetails())
                .map(AwsErrorDetails::sdkHttpResponse)
                .flatMap(http -> http.firstMatchingHeader("x-amz-bucket-region"))
                .or(() -> EXPECTED_REGION
                        .matcher(message(answer))
                        .results()
                        .findFirst()
                        .map(found -> found.group(1)))
                .filter(WORD.asMatchPredicate())
                .filter(region -> !region.equals(config.region()));
    }

    private static String message(S3Exception answer) {
        return Optional.ofNullable(answer.awsErrorDetails())
                .map(AwsErrorDetails::errorMessage)
                .orElse("");
    }

    private String ofConnection(Causes causes) {
        String key = config.endpoint() == null ? "archive.region" : "archive.endpoint";
        if (causes.has(UnknownHostException.class)) {
            return "the name of " + server + " is unknown; check " + key + " and DNS";
        }
        if (causes.has(CertPathBuilderException.class) || causes.has(CertPathValidatorException.class)) {
            return "the certificate of " + server + " has expired or is not trusted;"
                    + " renew it, or add its CA to Java's trust store";
        }
        if (causes.has(SSLPeerUnverifiedException.class) || causes.has(CertificateException.class)) {
            return "the certificate of " + server + " is for another name; use that name in archive.endpoint";
        }
        if (causes.all().stream().anyMatch(S3Diagnosis::isPlainAnswerToTls)) {
            return server + " does not speak TLS; write http:// in archive.endpoint, or correct its port";
        }
        if (causes.has(SSLHandshakeException.class)) {
            return "the TLS handshake with " + server + " failed; check " + key
                    + ", and that it offers TLS 1.2 or later";
        }
        if (causes.has(ConnectException.class)
                || causes.has(NoRouteToHostException.class)
                || causes.has(SocketTimeoutException.class)) {
            return "cannot reach " + server + "; check " + key + ", the network, and that the server runs";
        }
        if (causes.has(IOException.class) && !causes.has(ClientProtocolException.class)) {
            return "the connection to " + server
                    + " broke before the answer was whole; check the server and the network"
                    + (config.isPlainHttp() ? ", and whether archive.endpoint needs https://" : "");
        }
        return notS3();
    }

    /** The JDK's XML parser does not give the failure of its input as a cause. */
    private static @Nullable Throwable causeOf(Throwable failure) {
        return failure instanceof XMLStreamException xml ? xml.getNestedException() : failure.getCause();
    }

    /** The JDK has no exception of its own for this. */
    private static boolean isPlainAnswerToTls(Throwable cause) {
        return cause instanceof SSLException
                && String.valueOf(cause.getMessage()).toLowerCase(Locale.ROOT).contains("unrecognized");
    }
}
