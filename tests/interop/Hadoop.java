import java.io.*;
import java.util.*;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.io.*;
import org.apache.hadoop.io.SequenceFile.*;
import org.apache.hadoop.io.compress.CompressionCodec;
import org.apache.hadoop.util.ReflectionUtils;

/**
 * Runs Hadoop for test_hadoop.py. Each line of stdin is a command, with tabs between its fields.
 *
 * <pre>
 * open PATH KEY_CLASS VALUE_CLASS MODE CODEC   appends if the file is there
 * row KEY VALUE                                texts and bytes are in hex
 * sync, close
 * text PATH CODEC HEX                          a compressed text file
 * print PATH                                   each key and value
 * </pre>
 */
public class Hadoop {
  static final String IO = "org.apache.hadoop.io.";
  static final Configuration conf = new Configuration();

  public static class Point implements Writable {
    byte[] bytes;

    public void write(DataOutput out) throws IOException {
      out.write(bytes);
    }

    public void readFields(DataInput in) {}
  }

  static Class<?> writable(String name) throws Exception {
    return name.equals("Point") ? Point.class : Class.forName(IO + name);
  }

  static CompressionCodec codec(String name) throws Exception {
    Class<?> codec = Class.forName(IO + "compress." + name);
    return (CompressionCodec) ReflectionUtils.newInstance(codec, conf);
  }

  static Writable parse(Class<?> type, String text) {
    return switch (type.getSimpleName()) {
      case "Text" -> new Text(HexFormat.of().parseHex(text));
      case "BytesWritable" -> new BytesWritable(HexFormat.of().parseHex(text));
      case "BooleanWritable" -> new BooleanWritable(Boolean.parseBoolean(text));
      case "ByteWritable" -> new ByteWritable(Byte.parseByte(text));
      case "ShortWritable" -> new ShortWritable(Short.parseShort(text));
      case "IntWritable" -> new IntWritable(Integer.parseInt(text));
      case "LongWritable" -> new LongWritable(Long.parseLong(text));
      case "VIntWritable" -> new VIntWritable(Integer.parseInt(text));
      case "VLongWritable" -> new VLongWritable(Long.parseLong(text));
      case "FloatWritable" -> new FloatWritable(Float.parseFloat(text));
      case "DoubleWritable" -> new DoubleWritable(Double.parseDouble(text));
      case "NullWritable" -> NullWritable.get();
      default -> {
        Point point = new Point();
        point.bytes = HexFormat.of().parseHex(text);
        yield point;
      }
    };
  }

  public static void main(String[] args) throws Exception {
    conf.set("fs.file.impl", RawLocalFileSystem.class.getName());
    conf.setClassLoader(Hadoop.class.getClassLoader());
    conf.setInt("io.seqfile.compress.blocksize", 20_000);
    SequenceFile.Writer writer = null;
    var commands = new BufferedReader(new InputStreamReader(System.in, "UTF-8"));
    for (String line; (line = commands.readLine()) != null; ) {
      String[] f = line.split("\t", -1);
      switch (f[0]) {
        case "open" -> writer = SequenceFile.createWriter(
            conf,
            SequenceFile.Writer.file(new Path(f[1])),
            SequenceFile.Writer.keyClass(writable(f[2])),
            SequenceFile.Writer.valueClass(writable(f[3])),
            SequenceFile.Writer.compression(
                CompressionType.valueOf(f[4]), f[4].equals("NONE") ? null : codec(f[5])),
            SequenceFile.Writer.appendIfExists(true));
        case "row" -> writer.append(
            parse(writer.getKeyClass(), f[1]), parse(writer.getValueClass(), f[2]));
        case "sync" -> writer.sync();
        case "close" -> writer.close();
        case "text" -> {
          try (var out = codec(f[2]).createOutputStream(new FileOutputStream(f[1]))) {
            out.write(HexFormat.of().parseHex(f[3]));
          }
        }
        case "print" -> {
          try (var in = new SequenceFile.Reader(conf, SequenceFile.Reader.file(new Path(f[1])))) {
            IntWritable key = new IntWritable();
            for (Text value = new Text(); in.next(key, value); ) {
              System.out.println(key + " " + value);
            }
          }
        }
        default -> throw new IllegalArgumentException(f[0]);
      }
    }
  }
}
