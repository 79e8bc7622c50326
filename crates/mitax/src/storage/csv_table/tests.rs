use std::fmt::Write;

use mitax_model::analysis::comparison::Better;

use super::*;

const CLEAN: &str = "name,value,unit,better\n\
                     read,1086.5,MB/s,higher\nbuild,1.25,s,lower\nread,990,MB/s,higher\n";

fn values(text: &str) -> Vec<f64> {
    let all = parse_table(text).unwrap_or_else(|error| panic!("{text:?}: {error:#}"));
    all.series
        .into_iter()
        .flat_map(|series| series.values)
        .collect()
}

#[test]
fn a_name_that_repeats_is_a_repeated_run() {
    let series = parse_table(CLEAN).unwrap().series;
    assert_eq!(series.len(), 2);
    assert_eq!(series[0].values, [1086.5, 990.0]);
    assert_eq!(series[0].unit.as_deref(), Some("MB/s"));
    assert_eq!(series[1].better, Some(Better::Lower));
}

#[test]
fn the_ways_that_people_save_a_table_give_the_same_series() {
    for saved in [
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', ",,\n\n,,,\n"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', " , "),
        CLEAN.replace(',', ";"),
        CLEAN.replace(',', ";").replace('.', ","),
        CLEAN.replace("1086.5", "\"1,086.5\""),
        CLEAN
            .replace("name,value", "Name,VALUE")
            .replace("read,990", "READ,990"),
        CLEAN.replace("lower", "Lower is better"),
        CLEAN.replace("990,MB/s,higher", "9.9e2"),
        CLEAN.replace("build", "name,value,unit,better\nbuild"),
        format!("sep=,\nResults; web-17, after the update\n\n{CLEAN}"),
        ",better,value,host,name,unit\n0,higher,1086.5,a,read,MB/s\n\
         1,lower,1.25,a,build,s\n2,higher,990,a,read,MB/s"
            .to_owned(),
    ] {
        let read = parse_table(&saved).map_err(|error| format!("{error:#}"));
        assert_eq!(read, Ok(parse_table(CLEAN).unwrap()), "{saved:?}");
    }
}

#[test]
fn the_other_numbers_or_the_separator_settle_an_ambiguous_mark() {
    for (separator, numbers, expected) in [
        (',', &["1.234"][..], 1.234),
        (';', &["1,234"], 1.234),
        (';', &["1.234", "0.5"], 1.234),
        (';', &["1.234", "0,5"], 1234.0),
        (',', &["1,234", "1,234,567"], 1234.0),
        (',', &["1,234", "0,123"], 1.234),
        (';', &["\u{2212}1\u{a0}234,5"], -1234.5),
        (';', &["1,234E+05"], 123_400.0),
        (',', &["12,34,567"], 1_234_567.0),
    ] {
        let mut text = format!("name{separator}value\n");
        for number in numbers {
            writeln!(text, "a{separator}\"{number}\"").unwrap();
        }
        assert_eq!(values(&text)[..1], [expected], "{text}");
    }
}

#[test]
fn what_cannot_be_read_safely_is_refused_with_the_line_and_the_cause() {
    for (text, reason) in [
        (" \n", "it is empty"),
        ("test,score\na,b", "the column names"),
        ("SET,1400\nGET,1500", "the column names"),
        ("test,rps,RPS\na,1,2", "two columns are named \"RPS\""),
        ("test,rps\na,1\nb,fast", "line 3: the value \"fast\""),
        ("test,rps,p99\na,1,2\nb,1", "line 3: it has 2 cells"),
        ("test,rps\na,86,83", "line 2: it has 3 cells"),
        ("test,,rps\na,1,2", "column 2 has numbers but no name"),
        ("test,n,latency\na,1,2 ms", "the value \"2 ms\""),
        ("run,test\n1,a", "no column of results"),
        ("name,value\n,,", "no rows"),
        ("name,value,Value\na,1,2", "2 columns are named \"value\""),
        (
            "name,value\r\n\r\na,1\r\n\r\nb,fast",
            "line 5: the value \"fast\"",
        ),
        ("name,value\na,NaN", "not a number"),
        ("name,value\na,1 2", "not a number"),
        ("name,value\na,1e200", "over 1e100"),
        ("name,value\na,", "line 2: \"a\" has no value"),
        ("name,value\n,1", "no name"),
        ("name,value,note\na,1,\"warm\na,2", "line 2: a quote is not"),
        ("name,value,unit\na,1,MB/s\na,8,Mb/s", "is in \"Mb/s\" here"),
        ("name,value\na,86,83", "3 cells, and the header has 2"),
        ("name,value,unit\na,86,83", "the unit \"83\" is a number"),
        ("name,value\na,\"1,234\"", "decimals or thousands"),
        ("name;value\na;1.234", "decimals or thousands"),
        ("name;value\na;1.5\nb;1,5", "line 2 has \"1.5\" and line 3"),
        ("name,value,better\na,1,\x1b[2J", "is \"\\u{1b}[2J\", not"),
        (
            "name,value,unit\na,1,s\na,900,ms",
            "line 3: \"a\" is in \"ms\"",
        ),
        (
            "name,value,better\na,1,lower\na,1,higher",
            "and lower above",
        ),
    ] {
        let message = format!("{:#}", parse_table(text).unwrap_err());
        assert!(message.contains(reason), "no {reason:?} in {message}");
    }
}

/// Returns each metric's name, direction and values, on one line.
fn metrics(text: &str) -> String {
    let table = parse_table(text).unwrap_or_else(|error| panic!("{text:?}: {error:#}"));
    let described = table.series.iter().map(|series| {
        let better = series.better.map(|it| format!(" {it}")).unwrap_or_default();
        format!("{}{better} {:?}", series.name, series.values)
    });
    described.collect::<Vec<_>>().join("; ")
}

#[test]
fn a_wide_table_has_a_metric_for_each_number_of_each_row_however_it_was_saved() {
    let wide = "op,qps,p99 latency,hits\nput,900,1.5,7\nscan,20,40,\n";
    let expected = "put qps higher [900.0]; put p99 latency lower [1.5]; put hits [7.0]; \
                    scan qps higher [20.0]; scan p99 latency lower [40.0]";
    for saved in [
        wide.to_owned(),
        wide.replace(',', "\t"),
        wide.replace(',', ";").replace('.', ","),
        wide.replace("40,", "40,N/A"),
        wide.replace("scan", "op,qps,p99 latency,hits\n\nscan"),
        format!("Nightly, on web-17\nRuns,1\n\n{wide}"),
        ",op,qps,p99 latency,hits,note\n0,put,900,1.5,7,cold\n1,scan,20,40,,warm".to_owned(),
        "qps,p99 latency,hits,op\n900,1.5,7,put\n20,40,,scan".to_owned(),
    ] {
        assert_eq!(metrics(&saved), expected, "{saved:?}");
    }
}

#[test]
fn rows_of_a_wide_table_are_repeated_runs_unless_a_name_or_a_setting_differs() {
    for (text, expected) in [
        ("score\n1\n2", "score [1.0, 2.0]"),
        ("run,a,b\n1,5,6\n2,7,8", "a [5.0, 7.0]; b [6.0, 8.0]"),
        (
            "date,op,a\n2026-01-02,x,5\n2026-01-03,x,7",
            "x a [5.0, 7.0]",
        ),
        (
            "op,mode,a\nx,hot,5\nx,cold,7",
            "x hot a [5.0]; x cold a [7.0]",
        ),
        (
            "threads,a\n1,5\n8,7",
            "threads=1 a [5.0]; threads=8 a [7.0]",
        ),
        ("index,a\nflat,5\ntree,7", "flat a [5.0]; tree a [7.0]"),
        ("block,a\n512,5\n4k,7", "512 a [5.0]; 4k a [7.0]"),
    ] {
        assert_eq!(metrics(text), expected);
    }
}

#[test]
fn a_wide_column_has_the_direction_that_is_stated_or_that_its_name_leaves_no_doubt_of() {
    for (text, expected) in [
        ("op,score (higher is better)\nx,1", "x score higher [1.0]"),
        ("op,bandwidth,better\nx,1,lower", "x bandwidth lower [1.0]"),
        ("op,errors/s\nx,1", "x errors/s [1.0]"),
        ("op,rps_stddev\nx,1", "x rps_stddev [1.0]"),
        ("op,latency at 10k rps\nx,1", "x latency at 10k rps [1.0]"),
    ] {
        assert_eq!(metrics(text), expected);
    }
}

#[test]
fn a_wide_table_whose_names_multiply_past_the_limit_is_refused() {
    let text = format!("op,{}\n{}", "n".repeat(1 << 16), "a,1\n".repeat(257));
    let message = parse_table(&text).unwrap_err().to_string();
    assert!(message.contains("over the limit of 16 MiB"), "{message}");
}
