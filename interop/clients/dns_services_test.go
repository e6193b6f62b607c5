package clients

import (
	"encoding/xml"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/net/dns/dnsmessage"

	"raftless.test/harness"
)

const zone = "example.test"

// A dnsService holds the zone, and answers for it on port 53. The zone starts with a record of somebody else's.
type dnsService struct {
	flags, env []string
}

const (
	foreignService = "_etcd-server._tcp.legacy." + zone
	foreignValue   = "0 0 2380 old." + zone + "."
)

// isolated also points the test's resolver at port 53 of its own network.
func isolated(t *testing.T) bool {
	if !harness.Isolated(t) {
		return false
	}
	harness.ReplaceFile(t, "/etc/resolv.conf", "nameserver 127.0.0.1\n")
	return true
}

func writeFile(t *testing.T, directory, name, content string) string {
	path := filepath.Join(directory, name)
	check(t, os.WriteFile(path, []byte(content), 0o644))
	return path
}

func startBIND(t *testing.T) dnsService {
	programs, home := filepath.Join(harness.Cache(t), "dns", "bind9", "usr", "sbin"), t.TempDir()
	key := writeFile(t, home, "key", harness.Run(t, harness.Command{Args: []string{filepath.Join(programs, "tsig-keygen"), "raftless"}}))
	// The wildcards answer for every name that does not exist, and must not be taken for records.
	writeFile(t, home, "zone", fmt.Sprintf(`$TTL 60
@ SOA ns admin 1 60 60 60 1
@ NS ns
ns A 127.0.0.1
* A 127.0.0.9
* TXT "v=spf1 -all"
%s. SRV %s
`, foreignService, foreignValue))
	config := writeFile(t, home, "named.conf", fmt.Sprintf(`
include %q;
options { directory %q; pid-file none; session-keyfile none; listen-on { 127.0.0.1; }; listen-on-v6 { none; };
  recursion no; notify no; dnssec-validation no; };
controls { };
zone %q { type primary; file "zone"; update-policy { grant raftless zonesub A AAAA SRV TXT; }; };
`, key, home, zone))
	harness.Start(t, harness.Command{
		Args: []string{filepath.Join(programs, "named"), "-g", "-n", "1", "-c", config},
		Ready: func() error {
			_, err := net.LookupHost("ns." + zone + ".")
			return err
		},
	})
	return dnsService{flags: []string{"--dns", "rfc2136://127.0.0.1/" + zone, "--dns-key-file", key}}
}

// startMoto has moto hold the zone. It serves no DNS, so the test answers queries from its list of records.
func startMoto(t *testing.T) dnsService {
	port := harness.FreePort(t)
	endpoint := "http://" + harness.Address(port)
	api := endpoint + "/2013-04-01"
	harness.Start(t, harness.Command{
		Args:  []string{filepath.Join(harness.Cache(t), "dns", "bin", "moto_server"), "-H", "127.0.0.1", "-p", fmt.Sprint(port)},
		Ready: func() error { return harness.Probe(endpoint + "/moto-api/") },
	})
	var created struct {
		ID string `xml:"HostedZone>Id"`
	}
	check(t, askMoto("POST", api+"/hostedzone", fmt.Sprintf(
		`<CreateHostedZoneRequest><Name>%s</Name><CallerReference>test</CallerReference></CreateHostedZoneRequest>`, zone), &created))
	records := api + created.ID + "/rrset"
	check(t, askMoto("POST", records, fmt.Sprintf(`<ChangeResourceRecordSetsRequest><ChangeBatch><Changes><Change>
		<Action>CREATE</Action><ResourceRecordSet><Name>%s.</Name><Type>SRV</Type><TTL>60</TTL>
		<ResourceRecords><ResourceRecord><Value>%s</Value></ResourceRecord></ResourceRecords>
		</ResourceRecordSet></Change></Changes></ChangeBatch></ChangeResourceRecordSetsRequest>`, foreignService, foreignValue), &struct{}{}))

	socket, err := net.ListenPacket("udp", "127.0.0.1:53")
	check(t, err)
	t.Cleanup(func() { socket.Close() })
	go answerFromMoto(socket, records)
	return dnsService{
		flags: []string{"--dns", "route53://" + zone + "?endpoint=" + endpoint},
		env: []string{
			"AWS_ACCESS_KEY_ID=dummy", "AWS_SECRET_ACCESS_KEY=dummy", "AWS_PROFILE=", "AWS_EC2_METADATA_DISABLED=true",
			"AWS_CONFIG_FILE=/dev/null", "AWS_SHARED_CREDENTIALS_FILE=/dev/null",
		},
	}
}

func askMoto(method, url, body string, reply any) error {
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		return err
	}
	// moto tells its services apart by the signature's scope.
	request.Header.Set("Authorization", "AWS4-HMAC-SHA256 Credential=dummy/20270101/us-east-1/route53/aws4_request")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("%s %s: %s", method, url, response.Status)
	}
	return xml.NewDecoder(response.Body).Decode(reply)
}

func answerFromMoto(socket net.PacketConn, records string) {
	for packet := make([]byte, 1500); ; {
		size, client, err := socket.ReadFrom(packet)
		if err != nil {
			return
		}
		var query dnsmessage.Message
		var list struct {
			Sets []struct {
				Name, Type string
				Values     []string `xml:"ResourceRecords>ResourceRecord>Value"`
			} `xml:"ResourceRecordSets>ResourceRecordSet"`
		}
		if query.Unpack(packet[:size]) != nil || askMoto("GET", records, "", &list) != nil {
			continue // The client asks again.
		}
		question := query.Questions[0]
		answer := dnsmessage.Message{Header: dnsmessage.Header{ID: query.ID, Response: true, Authoritative: true}, Questions: query.Questions}
		for _, set := range list.Sets {
			for _, value := range set.Values {
				if set.Name == question.Name.String() && "Type"+set.Type == question.Type.String() {
					header := dnsmessage.ResourceHeader{Name: question.Name, Class: question.Class}
					answer.Answers = append(answer.Answers, dnsmessage.Resource{Header: header, Body: resourceOf(set.Type, value)})
				}
			}
		}
		if reply, err := answer.Pack(); err == nil {
			socket.WriteTo(reply, client)
		}
	}
}

func resourceOf(kind, value string) dnsmessage.ResourceBody {
	switch kind {
	case "A":
		return &dnsmessage.AResource{A: netip.MustParseAddr(value).As4()}
	case "AAAA":
		return &dnsmessage.AAAAResource{AAAA: netip.MustParseAddr(value).As16()}
	case "SRV":
		var record dnsmessage.SRVResource
		var target string
		fmt.Sscan(value, &record.Priority, &record.Weight, &record.Port, &target)
		record.Target = dnsmessage.MustNewName(target)
		return &record
	}
	return &dnsmessage.TXTResource{TXT: []string{strings.Trim(value, `"`)}}
}
