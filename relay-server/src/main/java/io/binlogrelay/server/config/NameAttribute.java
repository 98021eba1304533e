package io.binlogrelay.server.config;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16BE;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import javax.security.auth.x500.X500Principal;

/**
 * One attribute of a certificate's name, read from its DER. Each of Java's printed forms gives some different values the
 * same text, and its comparisons fold the case of all Unicode.
 *
 * @param type the OID's bytes, in hex
 * @param value text with its ASCII letters in lower case, or else the tag and the bytes, in hex
 */
record NameAttribute(String type, boolean isText, String value) {

    private static final int UTF8_STRING = 0x0c;
    private static final int NUMERIC_STRING = 0x12;
    private static final int PRINTABLE_STRING = 0x13;
    private static final int T61_STRING = 0x14;
    private static final int IA5_STRING = 0x16;
    private static final int UNIVERSAL_STRING = 0x1c;
    private static final int BMP_STRING = 0x1e;

    private record Element(byte tag, byte[] content) {}

    /** A name is a sequence of sets of pairs, each an OID and a value. */
    static List<Set<NameAttribute>> partsOf(X500Principal name) {
        return elementsIn(elementsIn(name.getEncoded()).get(0).content()).stream()
                .map(part -> elementsIn(part.content()).stream()
                        .map(NameAttribute::of)
                        .collect(Collectors.toUnmodifiableSet()))
                .toList();
    }

    private static NameAttribute of(Element pair) {
        List<Element> both = elementsIn(pair.content());
        String type = HexFormat.of().formatHex(both.get(0).content());
        Element value = both.get(1);
        return switch (value.tag()) {
            case UTF8_STRING -> text(type, value, UTF_8);
            case NUMERIC_STRING, PRINTABLE_STRING, T61_STRING, IA5_STRING -> text(type, value, ISO_8859_1);
            case BMP_STRING -> text(type, value, UTF_16BE);
            case UNIVERSAL_STRING -> text(type, value, Charset.forName("UTF-32BE"));
            default -> bytes(type, value);
        };
    }

    private static NameAttribute text(String type, Element value, Charset charset) {
        try {
            StringBuilder folded = new StringBuilder();
            charset.newDecoder()
                    .decode(ByteBuffer.wrap(value.content()))
                    .chars()
                    .forEach(each -> folded.append((char) (each < 0x80 ? Character.toLowerCase(each) : each)));
            return new NameAttribute(type, true, folded.toString());
        } catch (CharacterCodingException noText) {
            return bytes(type, value);
        }
    }

    private static NameAttribute bytes(String type, Element value) {
        return new NameAttribute(
                type,
                false,
                HexFormat.of().toHexDigits(value.tag()) + HexFormat.of().formatHex(value.content()));
    }

    /** The lengths need no check, since X500Principal has parsed the name and encoded it anew. */
    private static List<Element> elementsIn(byte[] der) {
        List<Element> elements = new ArrayList<>();
        ByteBuffer in = ByteBuffer.wrap(der);
        while (in.hasRemaining()) {
            byte tag = in.get();
            int first = in.get();
            int sizeBytes = Math.max(first, 0);
            for (int left = first < 0 ? first & 0x7f : 0; left > 0; left--) {
                sizeBytes = (sizeBytes << 8) | (in.get() & 0xff);
            }
            byte[] content = new byte[sizeBytes];
            in.get(content);
            elements.add(new Element(tag, content));
        }
        return elements;
    }
}
