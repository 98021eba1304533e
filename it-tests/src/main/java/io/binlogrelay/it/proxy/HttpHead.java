package io.binlogrelay.it.proxy;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;

/** The start line and headers of an HTTP message, with the empty line after them. */
record HttpHead(String text) {
    private static final int MAX_BYTES = 64 << 10;
    private static final String END = "\r\n\r\n";

    static HttpHead read(InputStream in) throws IOException {
        StringBuilder text = new StringBuilder();
        while (text.indexOf(END, text.length() - END.length()) < 0) {
            int next = in.read();
            if (next < 0 || text.length() == MAX_BYTES) {
                throw new EOFException("no whole HTTP head");
            }
            text.append((char) next);
        }
        return new HttpHead(text.toString());
    }

    String firstLine() {
        return text.substring(0, text.indexOf('\r'));
    }

    /** Empty if there is none. */
    String header(String name) {
        return text.lines()
                .filter(line -> line.regionMatches(true, 0, name + ":", 0, name.length() + 1))
                .map(line -> line.substring(name.length() + 1).strip())
                .findFirst()
                .orElse("");
    }

    /** Zero for a body of no stated length. */
    long bodyBytes() {
        String stated = header("Content-Length");
        return stated.isEmpty() ? 0 : Long.parseLong(stated);
    }

    byte[] bytes() {
        return text.getBytes(ISO_8859_1);
    }
}
